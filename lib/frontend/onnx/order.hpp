// Which nodes of a body its outputs need, and in which order.
#pragma once

#include <unordered_set>

#include "frontend/onnx/file.hpp"

namespace Mln::Onnx {

struct Needed {
    std::vector<const Operation*> operations;     ///< Each after those that it reads, and otherwise as in the file.
    std::unordered_set<std::string_view> values;  ///< The body owns the names.
};

/// Of some of a body's outputs.
using Positions = std::vector<size_t>;

Positions all_outputs_of(const Body& body);

/// Throws Error for a cycle, and for a needed value that is defined twice.
Needed needed_for(const Body& body, const Positions& outputs);

/// Keeps what `needed_for` gave, as a body may be counted and imported many times.
class NeededCache {
public:
    const Needed& of(const Body& body, const Positions& outputs);

private:
    std::map<std::pair<const Body*, Positions>, Needed> known_;
};

/// The inputs that are not left out, and what the subgraphs capture.
std::vector<std::string_view> names_read_by(const Operation& operation);

}  // namespace Mln::Onnx
