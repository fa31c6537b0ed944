// The text form of kernels and host programs. What is printed parses back to the same IR, ids included.
#pragma once

#include "loop/host.hpp"

namespace Mln {

std::string text_of(const Expr& expr);
std::string text_of(const Kernel& kernel);
std::string text_of(const Host::Function& function);
std::string text_of(const Program& program);

/// These verify what they read, and throw Error. Statements without an id get one.
Kernel parse_kernel(std::string_view text, const std::string& file = "<text>");
Program parse_program(std::string_view text, const std::string& file = "<text>");

/// A hash of everything but the kernel's name.
std::string structural_hash(const Kernel& kernel);

}  // namespace Mln
