// Which nodes of a body its outputs need, and in which order.
#pragma once

#include "frontend/onnx/file.hpp"

namespace Mln::Onnx {

struct Needed {
    std::vector<const Operation*> operations;  ///< Each after those that it reads, and otherwise as in the file.
    std::set<std::string> values;
};

/// Throws Error for a cycle, and for a needed value that is defined twice.
Needed needed_for(const Body& body, std::span<const DeclaredTensor> outputs);

/// The inputs that are not left out, and what the subgraphs capture.
std::vector<std::string> names_read_by(const Operation& operation);

}  // namespace Mln::Onnx
