#include "frontend/circle/variables.hpp"

#include <algorithm>
#include <exception>

#include "support/lexer.hpp"

namespace Mln::Circle {
namespace {

/// Not an Error, so that it passes those who collect faults.
struct FirstUse : std::exception {
    FirstUse(std::string name, TensorType type, int64_t first_value)
        : name(std::move(name)), type(std::move(type)), first_value(first_value) {}

    std::string name;
    TensorType type;
    int64_t first_value;
};

bool is_known_zero(const Tensor& tensor) {
    const std::optional<Shape> known = tensor.builder().known_integers(tensor);
    return known && std::ranges::all_of(*known, [](const Index& element) { return element == 0; });
}

}  // namespace

std::string Variables::name_of(const TensorEntry& variable) {
    if (!tensor_names_.contains(&variable)) {
        const bool taken = std::ranges::any_of(tensor_names_, [&](auto& each) { return each.second == variable.name; });
        tensor_names_.emplace(&variable,
                              taken ? fmt::format("{}#{}", variable.name, tensor_names_.size()) : variable.name);
    }
    return tensor_names_.at(&variable);
}

Tensor Variables::handle(const std::string& name) {
    const int64_t number = std::ranges::find(resources_, name) - resources_.begin();
    if (number == std::ssize(resources_)) resources_.push_back(name);
    return builder_.literal(DType::Int32, {}, {number});
}

std::string Variables::name_of(const Tensor& handle) const {
    const std::optional<Shape> known = builder_.known_integers(handle);
    if (!known) unsupported("which variable it uses is known only when the model runs");
    const int64_t number = known->size() == 1 ? known->at(0).constant().value_or(-1) : -1;
    if (number < 0 || number >= std::ssize(resources_)) fail("its first input is not a variable's handle");
    return resources_[number];
}

Tensor Variables::read(const std::string& name, const TensorType& type, int64_t first_value) {
    if (!slots_.contains(name)) {
        for (const Index& extent : type.shape)
            if (depends_on_data(extent, builder_.graph().dimensions()))
                unsupported("the size of the variable {} depends on data", quote(name));
        if (in_regions_) throw FirstUse(name, type, first_value);
        Tensor value = builder_.state(name, type);
        if (first_value != 0) value = value + static_cast<double>(first_value);
        slots_.emplace(name, Slot{value, value, first_value});
    }
    return slots_.at(name).value;
}

Tensor Variables::read(const TensorEntry& variable, const Shape& shape) {
    if (!variable.dtype) unsupported("the variable {} is of type {}", quote(variable.name), variable.type);
    if (!variable.is_all_zeros()) unsupported("the variable {} has initial values", quote(variable.name));
    // TFLite starts a variable of i8 at its zero point, and any other at 0.
    const int64_t first_value =
        variable.dtype == DType::Int8 && variable.quantparam ? variable.quantparam->zero_points[0] : 0;
    return reshape(read(name_of(variable), {*variable.dtype, shape}, first_value), shape);
}

void Variables::assign(const std::string& name, const Tensor& value) {
    const Tensor old = read(name, {value.dtype(), value.shape()});
    if (old.dtype() != value.dtype() || old.size() != value.size())
        unsupported("it changes the variable {} from {}{} to {}{}", quote(name), Mln::name_of(old.dtype()),
                    text_of(old.shape()), Mln::name_of(value.dtype()), text_of(value.shape()));
    slots_.at(name).value = value;
}

void Variables::reset(const Subgraph& subgraph) {
    for (const TensorEntry& tensor : subgraph.tensors) {
        if (!tensor.is_variable || !slots_.contains(name_of(tensor))) continue;
        Slot& slot = slots_.at(name_of(tensor));
        slot.value = filled(number_like(slot.value, static_cast<double>(slot.first_value)), slot.on_entry.shape());
    }
}

void Variables::once(const std::string& name, const std::function<void()>& initialize) {
    const std::map<std::string, Slot> before = slots_;
    const Tensor done = read(name, {DType::Bool, {}});
    initialize();
    for (auto& [variable, slot] : slots_) {
        const Tensor old = before.contains(variable) ? before.at(variable).value : slot.on_entry;
        if (slot.value.value() == old.value()) continue;
        const Tensor later = reshape(old, slot.value.shape());
        slot.value = is_known_zero(slot.value) ? later : select(done, later, slot.value);
    }
    assign(name, builder_.literal(DType::Bool, {}, {int64_t{1}}));
}

Tensors Variables::around_regions(const std::function<Tensors()>& build) {
    struct Inside {
        bool& flag;
        ~Inside() { flag = false; }
    };
    if (in_regions_) return build();
    while (true) {
        try {
            in_regions_ = true;
            const Inside inside{in_regions_};
            return build();
        } catch (const FirstUse& use) {
            read(use.name, use.type, use.first_value);
        }
    }
}

Tensors Variables::values() const {
    Tensors values;
    values.reserve(slots_.size());
    for (const auto& [name, slot] : slots_) values.push_back(slot.value);
    return values;
}

void Variables::set_values(const Tensors& values) {
    for (size_t next = 0; auto& [name, slot] : slots_) slot.value = values[next++];
}

void Variables::keep_all() {
    for (const auto& [name, slot] : slots_) {
        const Tensor value = reshape(slot.value, slot.on_entry.shape());
        builder_.keep_state(name, slot.first_value == 0 ? value : value - static_cast<double>(slot.first_value));
    }
    slots_.clear();
}

}  // namespace Mln::Circle
