#include "frontend/onnx/item.hpp"

#include <algorithm>

namespace Mln::Onnx {
namespace {

std::string_view kind_of(const Item& item) {
    return item.is_absent() ? "nothing" : item.is_tensor() ? "a tensor" : "a sequence";
}

/// QuantizeLinear saturates to the type of its zero point.
Tensor saturated(const Tensor& codes, const ElementType& type) {
    const double count = 1 << type.bits, least = is_signed(codes.dtype()) ? -count / 2 : 0;
    return clamp(codes, least, least + count - 1);
}

}  // namespace

const Tensor& Item::tensor() const {
    if (!is_tensor()) fail("it needs a tensor, but is given {}", kind_of(*this));
    return std::get<Tensor>(held);
}

const Tensors& Item::sequence() const {
    if (is_absent() || is_tensor()) fail("it needs a sequence, but is given {}", kind_of(*this));
    if (stacked()) unsupported("the length of its sequence must be constant, not {}", stacked()->rows.extent(0));
    return std::get<Tensors>(held);
}

Tensors flatten(const Items& items) {
    Tensors tensors;
    for (const Item& item : items) {
        if (item.is_tensor())
            tensors.push_back(item.tensor());
        else if (item.stacked())
            tensors.push_back(item.stacked()->rows);
        else if (!item.is_absent())
            tensors.insert(tensors.end(), item.sequence().begin(), item.sequence().end());
    }
    return tensors;
}

Items regroup(const Tensors& tensors, Items like) {
    size_t next = 0;
    for (Item& item : like) {
        if (item.is_tensor())
            item.held = tensors.at(next++);
        else if (item.stacked())
            item.held = Stacked{tensors.at(next++)};
        else if (!item.is_absent())
            for (Tensor& element : std::get<Tensors>(item.held)) element = tensors.at(next++);
    }
    return like;
}

bool same_structure(const Items& a, const Items& b) {
    return std::ranges::equal(a, b, [](const Item& x, const Item& y) {
        return x.held.index() == y.held.index() && flatten({x}).size() == flatten({y}).size();
    });
}

void follow_widened(const std::string& type, const Items& inputs, Items& outputs) {
    static const std::set<std::string> readers{"Cast", "CastLike", "Shape", "Size"};
    static const std::set<std::string> movers{"Flatten", "Gather",  "Identity",  "Reshape",
                                              "Slice",   "Squeeze", "Transpose", "Unsqueeze"};
    const bool dequantizes = type.ends_with("DequantizeLinear") || type.ends_with("GatherBlockQuantized");
    for (size_t position = 0; position < inputs.size(); ++position) {
        const ElementType* original = inputs[position].widened_from;
        if (!original || dequantizes || (position == 0 && readers.contains(type))) continue;
        if (position == 2 && type.ends_with("QuantizeLinear") && !is_float(*original->dtype))
            outputs.at(0) = saturated(outputs.at(0).tensor(), *original);
        else if (position != 0 || !movers.contains(type))
            unsupported("mlnc does not compute with {}, and can only cast or dequantize it", original->name);
        outputs.at(0).widened_from = original;
    }
}

}  // namespace Mln::Onnx
