// An application's control flow, which mlnc compiles to WebAssembly. See docs/applications.md.
#pragma once

#include <mln/buffer.hpp>
#include <mln/sdk/orchestration/entrypoint.hpp>
#include <mln/sdk/orchestration/orchestration.hpp>
#include <mln/sdk/orchestration/session.hpp>
