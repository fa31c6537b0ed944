// The answers that a package's program gives to mlnc. See protocol.hpp, and the table in main.cpp.
#pragma once

#include <vector>

#include "support/files.hpp"

namespace Mln::Sdk {

struct Request {
    Path folder;  ///< Holds what mlnc has written for it, and takes the answer.
    std::vector<std::string> arguments;
};

void answer_graph(const Request& request);
void answer_layout(const Request& request);
void answer_encoding(const Request& request);

}  // namespace Mln::Sdk
