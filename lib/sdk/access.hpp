// The library's way into what the public headers keep private.
#pragma once

#include <mln/sdk/module.hpp>

#include "graph/node.hpp"
#include "support/lexer.hpp"

namespace Mln::Sdk {

struct Access {
    static Index index_of(const Extent& extent) { return parse_index(extent.text()); }
    static Extent extent_of(const Index& index) {
        Extent extent = 0;
        extent.text_ = index.text();
        return extent;
    }

    /// A result of a node, in the trace with that serial number.
    static Tensor tensor_of(const Node& node, uint32_t trace, uint32_t result = 0) {
        Tensor tensor(node.results.at(result).dtype, {});
        for (const Index& extent : node.results.at(result).shape) tensor.shape_.push_back(extent_of(extent));
        tensor.trace_ = trace;
        tensor.node_ = node.id;
        tensor.result_ = result;
        return tensor;
    }
    static uint32_t trace_of(const Tensor& tensor) { return tensor.trace_; }
    static NodeId node_of(const Tensor& tensor) { return tensor.node_; }
    static Value value_of(const Tensor& tensor) { return {tensor.node_, tensor.result_}; }

    static const Module& owner_of(const Operations& operations) { return operations.owner_; }
    static const auto& children_of(const Module& module) { return module.modules.children_; }
    static const auto& parameters_of(const Module& module) { return module.parameters.entries_; }
    static const auto& states_of(const Module& module) { return module.states.entries_; }
};

/// As in "f32[batch, 10]".
std::string text_of(const Tensor& tensor);

/// The position of an axis that may count from the end. Throws Error if the tensor has no such axis.
size_t axis_of(const Tensor& tensor, int64_t axis);

}  // namespace Mln::Sdk
