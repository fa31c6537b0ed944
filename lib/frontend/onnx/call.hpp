// A node as rules see it, with what only the rules for structure need: items and subgraphs.
#pragma once

#include "frontend/onnx/file.hpp"
#include "frontend/onnx/item.hpp"
#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

class Walker;

/// A node's attributes, with references to those of a function's caller resolved.
using Arguments = std::map<std::string, const AttributeValue*>;

/// An input must be known when the model is built, but depends on data.
class NeedsValue : public Unsupported {
public:
    NeedsValue(size_t input, const std::string& message) : Unsupported(Diagnostic{message}), position(input) {}

    size_t position;
};

/// The same, where the input decides only extents, so that a bound on its values would do.
class NeedsBound : public NeedsValue {
public:
    using NeedsValue::NeedsValue;
};

class NodeCall final : public Call {
public:
    NodeCall(Walker& walker, const Operation& operation, Items inputs);

    const Items& items() const;
    /// Absent if it is left out.
    const Item& item(size_t position) const;
    Item constant_attribute(const std::string& name) const;
    const Body& graph_attribute(const std::string& name) const;
    /// Imports a subgraph of this node. Throws one Error for all its faults.
    Items run(const Body& subgraph, const Items& inputs, const Wanted& wanted) const;
    /// Says how often this node will do that, as soon as it is known, so that the model's size can be told early.
    void expect_copies(const Body& subgraph, int64_t count) const;
    /// Throws Unsupported if there is an attribute that the rule did not ask for, or an input after all that it did.
    void check_all_asked() const;

    Builder& builder() const override;
    int64_t opset() const override;
    size_t input_count() const override { return inputs_.size(); }
    std::optional<Tensor> optional(size_t position) const override;
    size_t output_count() const override { return operation_.outputs.size(); }
    bool wants_output(size_t position) const override;
    bool has(const std::string& attribute) const override;
    void ignore(std::initializer_list<const char*> attributes) const override;
    int64_t int_attribute(const std::string& name, std::optional<int64_t> otherwise = {}) const override;
    double real_attribute(const std::string& name, std::optional<double> otherwise = {}) const override;
    std::string text_attribute(const std::string& name, std::optional<std::string> otherwise = {}) const override;
    Integers ints_attribute(const std::string& name) const override;
    std::vector<double> reals_attribute(const std::string& name) const override;
    std::vector<std::string> texts_attribute(const std::string& name) const override;
    Tensor tensor_attribute(const std::string& name) const override;

private:
    template <typename Kind>
    Kind attribute(const std::string& name, std::string_view kind, std::optional<Kind> otherwise) const;

    Walker& walker_;
    const Operation& operation_;
    Items inputs_;
    Arguments attributes_;
    mutable std::set<std::string> asked_;
    mutable size_t asked_inputs_ = 0;
};

}  // namespace Mln::Onnx
