// Operators that read a shape, or give the same elements another.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/import/estimate.hpp"
#include "frontend/onnx/rule.hpp"
#include "frontend/onnx/rules/common.hpp"

namespace Mln::Onnx {
namespace {

/// A tensor whose extents are found one by one needs room for all of them at their bounds at once.
constexpr double most_room = 1 << 24;

Outputs shape(const Call& call) {
    const Tensor x = call.input(0);
    const auto end = [&](const char* name, int64_t otherwise) {
        const int64_t axis = call.int_attribute(name, otherwise);
        return x.shape().begin() + std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
    };
    const auto first = end("start", 0), last = end("end", x.rank());
    return call.builder().extents(Shape(first, std::max(first, last)));
}

Outputs size(const Call& call) {
    return scalar_of(call.builder(), call.input(0).size());
}

/// An entry of a target shape, where 0 may stand for the tensor's own extent.
Tensor entry_at(const Tensor& x, const Tensor& target, int64_t axis, bool copies_zeros) {
    const Tensor entry = element_of(target, axis);
    if (!copies_zeros || axis >= x.rank()) return entry;
    return select(equal(entry, 0.0), scalar_of(x.builder(), x.extent(axis)), entry);
}

/// What the entries of a target shape stand for, worked out when the model runs.
Tensors resolved_entries(const Tensor& x, const Tensor& target, bool copies_zeros) {
    Builder& builder = x.builder();
    Tensors entries;
    Tensor given = scalar_of(builder, 1);
    for (int64_t axis = 0; target.size() != axis; ++axis) {
        const Tensor entry = entry_at(x, target, axis, copies_zeros);
        given = given * select(equal(entry, -1.0), 1.0, entry);
        entries.push_back(entry);
    }
    for (Tensor& entry : entries) entry = select(equal(entry, -1.0), scalar_of(builder, x.size()) / given, entry);
    return entries;
}

/// A target shape with entries that come from data. The size of the tensor bounds them.
Shape found_target(const Call& call, bool copies_zeros) {
    const Tensor x = call.input(0), target = call.input(1);
    const std::vector<Estimate> estimates = estimate(target);
    const Ranges& ranges = call.builder().ranges();
    Shape shape;
    int64_t fixed = 1;
    for (const Estimate& each : estimates) {
        shape.push_back(each.exact.value_or(-1));
        if (each.exact) fixed = *(Index(fixed) * std::max<int64_t>(each.least.value_or(1), 1)).constant();
    }
    const auto open = std::ranges::count(shape, Index(-1));
    if (open <= 1) return shape;

    const int64_t most = ranges.upper_bound(x.size()).value() / fixed;
    const int64_t least = ranges.proves_at_most(1, x.size()) ? std::min<int64_t>(most, 1) : 0;
    if (std::pow(most, open) * static_cast<double>(fixed) > most_room) return call.extents(1);
    const Tensors entries = resolved_entries(x, target, copies_zeros);
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] == -1) shape[axis] = call.builder().find_extent(entries[axis], least, most);
    return shape;
}

/// The size of the tensor settles a single entry that comes from data. The model checks that the data agrees.
void check_single_entry(const Call& call, int64_t axis, const Index& settled, bool copies_zeros) {
    Builder& builder = call.builder();
    const Tensor x = call.input(0), target = call.input(1);
    if (estimate(target)[axis].exact) return;
    const Tensor entry = entry_at(x, target, axis, copies_zeros), is_open = equal(entry, -1.0);
    const Tensor stated = select(is_open, scalar_of(builder, settled), entry);
    const Index found = builder.find_extent(stated, 0, builder.ranges().upper_bound(settled).value());
    builder.require_equal(found, settled, "an extent that data asks a Reshape for and what its other extents leave");
}

Outputs reshape_rule(const Call& call) {
    const Tensor x = call.input(0);
    const bool copies_zeros = !call.flag("allowzero");
    const std::optional<Shape> known = call.builder().known_integers(call.input(1));
    Shape target = known ? *known : found_target(call, copies_zeros);
    for (int64_t axis = 0; axis < std::ssize(target); ++axis)
        if (copies_zeros && target[axis] == 0) target[axis] = x.extent(axis);
    const Tensor result = reshape_inferring(x, target);
    const int64_t open = std::ranges::find(target, Index(-1)) - target.begin();
    if (!known && open < result.rank()) check_single_entry(call, open, result.extent(open), copies_zeros);
    return result;
}

Outputs flatten(const Call& call) {
    const Tensor x = call.input(0);
    const int64_t given = call.int_attribute("axis", 1), axis = given == x.rank() ? given : x.axis(given);
    const std::span extents(x.shape());
    return reshape(x, {product(extents.first(axis)), product(extents.subspan(axis))});
}

/// Nothing if the node gives none. They were an attribute until opset 13.
std::optional<Integers> axes_of(const Call& call) {
    if (call.has("axes")) return call.ints_attribute("axes");
    return call.optional(1) ? std::optional(call.integers(1)) : std::nullopt;
}

Outputs squeeze_rule(const Call& call) {
    const Tensor x = call.input(0);
    if (const std::optional<Integers> axes = axes_of(call)) return squeeze(x, *axes);
    Integers ones;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const Index& extent = x.extent(axis);
        if (call.builder().ranges().proves_equal(extent, 1)) {
            ones.push_back(axis);
        } else if (!extent.constant() && !call.builder().ranges().proves_at_most(2, extent)) {
            const std::string fault = fmt::format("with no axes given, its rank would change where {} is 1", extent);
            call.builder().add(Opcode::Check, {},
                               {{"zeros", Shape{max(min(extent, 2 - extent), 0)}}, {"otherwise", fault}});
        }
    }
    return squeeze(x, ones);
}

Outputs unsqueeze_rule(const Call& call) {
    const std::optional<Integers> axes = axes_of(call);
    if (!axes) fail("it needs axes");
    return unsqueeze(call.input(0), *axes);
}

Outputs transpose_rule(const Call& call) {
    const Tensor x = call.input(0);
    Integers reversed(x.rank());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Integers given = call.ints_attribute("perm");
    return transpose(x, given.empty() ? reversed : given);
}

Outputs trade_blocks(const Call& call, Opcode opcode) {
    const Tensor x = ranked_input(call, 0, 4);
    const Attributes attributes{{"block_size", call.int_attribute("blocksize")},
                                {"mode", call.text_attribute("mode", "DCR")}};
    return move_axis(emit(opcode, {move_axis(x, 1, 3)}, attributes), 3, 1);
}

}  // namespace

Rules shape_rules() {
    return {
        {"Shape", 1, shape},
        {"Size", 1, size},
        {"Reshape", 5, reshape_rule, "An open extent that turns out to be 0 stays 0, and copies none from the input."},
        {"Flatten", 1, flatten},
        {"Squeeze", 1, squeeze_rule, "Without axes, an open extent must not turn out to be 1."},
        {"Unsqueeze", 1, unsqueeze_rule},
        {"Transpose", 1, transpose_rule},
        {"DepthToSpace", 1, [](const Call& call) { return trade_blocks(call, Opcode::DepthToSpace); }},
        {"SpaceToDepth", 1, [](const Call& call) { return trade_blocks(call, Opcode::SpaceToDepth); }},
    };
}

}  // namespace Mln::Onnx
