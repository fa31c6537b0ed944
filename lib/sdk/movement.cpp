// The operations that rearrange or select elements.
#include <mln/sdk/functional.hpp>

#include <algorithm>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {

Tensor Reshape::build(Operations& operations, const Tensor& input, const Shape& shape) {
    return Emitter::run(operations, "reshape", {input}, [&](Emitter& emit) {
        Mln::Shape extents = emit.indices(shape);
        if (std::ranges::count(extents, Index(-1)) > 1) fail("only one extent of {} may be -1", Mln::text_of(extents));
        if (const auto rest = std::ranges::find(extents, Index(-1)); rest != extents.end()) {
            *rest = 1;
            *rest = product(emit.indices(input.shape())) / product(extents);
        }
        return emit.main(Opcode::Reshape, {input}, {{"shape", extents}});
    });
}

Tensor Permute::build(Operations& operations, const Tensor& input, const Options& order) {
    return Emitter::run(operations, "permute", {input}, [&](Emitter& emit) {
        Mln::Shape permutation;
        for (const int64_t axis : order) permutation.emplace_back(axis_of(input, axis));
        return emit.main(Opcode::Transpose, {input}, {{"permutation", permutation}});
    });
}

Tensor Transpose::build(Operations& operations, const Tensor& input, int64_t first, int64_t second) {
    return Emitter::run(operations, "transpose", {input}, [&](Emitter& emit) {
        Mln::Shape permutation = axes_in_order(input);
        std::swap(permutation[axis_of(input, first)], permutation[axis_of(input, second)]);
        return emit.main(Opcode::Transpose, {input}, {{"permutation", permutation}});
    });
}

Tensor Slice::build(Operations& operations, const Tensor& input, int64_t axis, const Extent& start,
                    const Extent& length) {
    return Emitter::run(operations, "slice", {input}, [&](Emitter& emit) {
        const size_t at = axis_of(input, axis);
        Shape size = input.shape(), begin(size.size(), 0);
        begin[at] = start.constant().value_or(0) < 0 ? size[at] + start : start;
        size[at] = length;
        return emit.main(Opcode::Slice, {input}, {{"begin", emit.indices(begin)}, {"size", emit.indices(size)}});
    });
}

Tensor Gather::build(Operations& operations, const Tensor& input, const Tensor& indices, int64_t axis) {
    return Emitter::run(operations, "gather", {input, indices}, Opcode::Gather, {{"axis", axis}});
}

}  // namespace Mln::Sdk::Functional
