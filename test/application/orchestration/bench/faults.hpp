// The ways in which an orchestration goes wrong.
#pragma once

#include <mln/sdk/orchestration.hpp>

/// Returns only for the commands that hand a request to the runtime as it is.
Mln::Buffer misbehave(Mln::Sdk::Orchestration& root, Mln::Runtime::Session& session, std::string_view command,
                      const Mln::Buffer& rest);
