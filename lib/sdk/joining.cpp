// The operations that join tensors, or take one apart.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor join_parts(Operations& operations, std::string_view kind, Opcode opcode, const Tensors& parts, int64_t axis) {
    return Emitter::run(operations, kind, parts, [&](Emitter& emit) {
        if (parts.empty()) fail("it needs at least one tensor");
        return emit.main(opcode, parts, {{"axis", axis}});
    });
}

Tensors split(Emitter& emit, const Tensor& input, int64_t axis, const Shape& sizes) {
    return emit.results_of(emit.main(Opcode::SplitV, {input}, {{"axis", axis}, {"sizes", emit.indices(sizes)}}));
}

}  // namespace

Tensor Concat::build(Operations& operations, const Tensors& parts, int64_t axis) {
    return join_parts(operations, "concat", Opcode::Concatenation, parts, axis);
}

Tensor Stack::build(Operations& operations, const Tensors& parts, int64_t axis) {
    return join_parts(operations, "stack", Opcode::Pack, parts, axis);
}

Tensors Split::build(Operations& operations, const Tensor& input, int64_t axis, int64_t size) {
    return Emitter::run(operations, "split", {input}, [&](Emitter& emit) {
        const std::optional<int64_t> length = input.extent(axis).constant();
        if (!length) fail("the count of parts would depend on {}; list their sizes", input.extent(axis).text());
        if (size < 1) fail("the size of a part must be above 0, not {}", size);
        Shape sizes(*length / size, size);
        if (*length % size != 0) sizes.emplace_back(*length % size);
        return split(emit, input, axis, sizes);
    });
}

Tensors Split::build(Operations& operations, const Tensor& input, int64_t axis, const Options& sizes) {
    return Emitter::run(operations, "split", {input}, [&](Emitter& emit) { return split(emit, input, axis, sizes); });
}

Tensors Unbind::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "unbind", {input}, [&](Emitter& emit) {
        return emit.results_of(emit.main(Opcode::Unpack, {input}, {{"axis", axis}}));
    });
}

}  // namespace Mln::Sdk::Functional
