#include "frontend/onnx/call.hpp"

#include "frontend/onnx/walker.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

std::string why_unknown(const Tensor& tensor, size_t position) {
    return fmt::format("its input {} must be known when the model is built, {}", position,
                       tensor.builder().ignores_data(tensor) ? "and mlnc cannot work it out" : "but depends on data");
}

}  // namespace

Tensor Call::input(size_t position) const {
    const std::optional<Tensor> tensor = optional(position);
    if (!tensor) fail("its input {} is missing", position);
    return *tensor;
}

Tensors Call::inputs() const {
    Tensors all;
    all.reserve(input_count());
    for (size_t position = 0; position < input_count(); ++position) all.push_back(input(position));
    return all;
}

Shape Call::extents(size_t position) const {
    std::optional<Shape> known = builder().known_integers(input(position));
    if (!known) throw NeedsBound(position, why_unknown(input(position), position));
    for (Index& extent : *known)
        if (!extent.constant()) extent = builder().ranges().simplify(extent);
    return *known;
}

Integers Call::integers(size_t position) const {
    if (!builder().known_integers(input(position))) throw NeedsValue(position, why_unknown(input(position), position));
    return as_integers(extents(position), fmt::format("its input {}", position));
}

int64_t Call::integer(size_t position) const {
    const Integers all = integers(position);
    if (all.size() != 1) fail("its input {} must be one number, not {}", position, all.size());
    return all[0];
}

std::vector<double> Call::reals(size_t position) const {
    const std::optional<Elements> known = builder().known_elements(input(position));
    if (!known) throw NeedsValue(position, why_unknown(input(position), position));
    std::vector<double> numbers;
    numbers.reserve(known->size());
    for (const Scalar& element : *known)
        numbers.push_back(std::visit([](auto number) { return static_cast<double>(number); }, element));
    return numbers;
}

bool Call::flag(const std::string& name, bool otherwise) const {
    const int64_t value = int_attribute(name, otherwise);
    if (value != 0 && value != 1) fail("its attribute {} is {}, not 0 or 1", quote(name), value);
    return value == 1;
}

NodeCall::NodeCall(Walker& walker, const Operation& operation, Items inputs)
    : walker_(walker), operation_(operation), inputs_(std::move(inputs)), attributes_(walker.arguments_of(operation)) {}

const Items& NodeCall::items() const {
    asked_inputs_ = inputs_.size();
    return inputs_;
}

const Item& NodeCall::item(size_t position) const {
    static const Item absent;
    asked_inputs_ = std::max(asked_inputs_, position + 1);
    return position < inputs_.size() ? inputs_[position] : absent;
}

Items NodeCall::run(const Body& subgraph, const Items& inputs, const Wanted& wanted) const {
    return walker_.run_subgraph(subgraph, inputs, wanted);
}

void NodeCall::expect_copies(const Body& subgraph, int64_t count) const {
    walker_.expect_copies(subgraph, count);
}

void NodeCall::check_all_asked() const {
    std::vector<std::string> others;
    // The first opsets hint at reuse of memory, and two underscores mark a tool's own notes.
    for (const auto& [name, value] : attributes_)
        if (!asked_.contains(name) && name != "consumed_inputs" && !name.starts_with("__"))
            others.push_back(quote(name));
    if (!others.empty()) unsupported("mlnc does not support its attribute {}", join(others));
    for (size_t position = asked_inputs_; position < inputs_.size(); ++position)
        if (!inputs_[position].is_absent()) unsupported("mlnc does not support its input {}", position);
}

Builder& NodeCall::builder() const {
    return walker_.builder();
}

int64_t NodeCall::opset() const {
    return walker_.opset_of(operation_);
}

std::optional<Tensor> NodeCall::optional(size_t position) const {
    if (item(position).is_absent()) return std::nullopt;
    return item(position).tensor();
}

bool NodeCall::wants_output(size_t position) const {
    return position < output_count() && walker_.needs(operation_.outputs[position]);
}

bool NodeCall::has(const std::string& attribute) const {
    asked_.insert(attribute);
    return attributes_.contains(attribute);
}

void NodeCall::ignore(std::initializer_list<const char*> attributes) const {
    asked_.insert(attributes.begin(), attributes.end());
}

template <typename Kind>
Kind NodeCall::attribute(const std::string& name, std::string_view kind, std::optional<Kind> otherwise) const {
    if (!has(name)) {
        if (!otherwise) fail("it needs the attribute {}", quote(name));
        return std::move(*otherwise);
    }
    const Kind* value = std::get_if<Kind>(attributes_.at(name));
    if (!value) fail("its attribute {} must be {}", quote(name), kind);
    return *value;
}

int64_t NodeCall::int_attribute(const std::string& name, std::optional<int64_t> otherwise) const {
    return attribute(name, "an integer", otherwise);
}

double NodeCall::real_attribute(const std::string& name, std::optional<double> otherwise) const {
    return attribute(name, "a float", otherwise);
}

std::string NodeCall::text_attribute(const std::string& name, std::optional<std::string> otherwise) const {
    return attribute(name, "a string", std::move(otherwise));
}

Integers NodeCall::ints_attribute(const std::string& name) const {
    return attribute<Integers>(name, "a list of integers", Integers{});
}

std::vector<double> NodeCall::reals_attribute(const std::string& name) const {
    return attribute<std::vector<double>>(name, "a list of floats", std::vector<double>{});
}

std::vector<std::string> NodeCall::texts_attribute(const std::string& name) const {
    return attribute<std::vector<std::string>>(name, "a list of strings", std::vector<std::string>{});
}

const Body& NodeCall::graph_attribute(const std::string& name) const {
    const Body* subgraph = attribute<std::shared_ptr<const Body>>(name, "a graph", {}).get();
    return *subgraph;  // The file owns it.
}

Item NodeCall::constant_attribute(const std::string& name) const {
    return walker_.load(attribute<Data>(name, "a tensor", {}), operation_.outputs.at(0));
}

Tensor NodeCall::tensor_attribute(const std::string& name) const {
    const Item constant = constant_attribute(name);
    if (constant.widened_from) unsupported("mlnc does not compute with {}", constant.widened_from->name);
    return constant.tensor();
}

}  // namespace Mln::Onnx
