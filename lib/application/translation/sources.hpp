// The C files that every translation is compiled with, as text inside mlnc.
#pragma once

#include <map>
#include <string>

namespace Mln {

/// By their names: embedder.c and the headers of ours that it includes. CMake writes the definition.
std::map<std::string, std::string> embedder_sources();

}  // namespace Mln
