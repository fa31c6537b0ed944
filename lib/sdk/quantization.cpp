// The operations on integer codes and their scales.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {

Tensor UnpackBits::build(Operations& operations, const Tensor& bytes, const Options& options) {
    return build(operations, bytes, options.bits, options.run);
}

Tensor UnpackBits::build(Operations& operations, const Tensor& bytes, int64_t bits, int64_t run) {
    return Emitter::run(operations, "unpack_bits", {bytes}, Opcode::UnpackBits, {{"bits", bits}, {"run", run}});
}

Tensor BlockDequantize::build(Operations& operations, const Tensor& codes, const Tensor& scales,
                              const Options& options) {
    return build(operations, codes, scales, std::nullopt, options);
}

Tensor BlockDequantize::build(Operations& operations, const Tensor& codes, const Tensor& scales,
                              const std::optional<Tensor>& offsets, const Options& options) {
    return Emitter::run(operations, "block_dequantize", with_optional({codes, scales}, offsets),
                        Opcode::BlockDequantize, {{"zero_point", options.zero_point}});
}

BlockQuantize::Result BlockQuantize::build(Operations& operations, const Tensor& input, int64_t block, DType scales) {
    return Emitter::run(operations, "block_quantize", {input}, [&](Emitter& emit) {
        const Tensor codes =
            emit.main(Opcode::BlockQuantize, {input}, {{"block", block}, {"dtype", dtype_name(scales)}});
        return Result{codes, emit.results_of(codes)[1]};
    });
}

Tensor Quantize::build(Operations& operations, const Tensor& input, const Operand& scale, const Operand& zero_point,
                       DType dtype) {
    const Tensors tensors = with_optional(with_optional({input}, scale.tensor), zero_point.tensor);
    return Emitter::run(operations, "quantize", tensors, [&](Emitter& emit) {
        return emit.main(Opcode::Quantize,
                         {input, emit.tensor(scale, input.dtype()), emit.cast(emit.tensor(zero_point, dtype), dtype)});
    });
}

Tensor Dequantize::build(Operations& operations, const Tensor& codes, const Operand& scale, const Operand& zero_point) {
    const Tensors tensors = with_optional(with_optional({codes}, scale.tensor), zero_point.tensor);
    return Emitter::run(operations, "dequantize", tensors, [&](Emitter& emit) {
        return emit.main(Opcode::Dequantize,
                         {codes, emit.tensor(scale, DType::Float32), emit.tensor(zero_point, codes.dtype())});
    });
}

Tensor FakeQuantize::build(Operations& operations, const Tensor& input, double scale, int64_t zero_point, int64_t least,
                           int64_t most) {
    return Emitter::run(operations, "fake_quantize", {input}, [&](Emitter& emit) {
        if (least > zero_point || zero_point > most)
            fail("its zero point {} is not from {} to {}", zero_point, least, most);
        const Tensor step = emit.scalar(scale, input.dtype()), zero = emit.value_of(zero_point);
        const Tensor codes = emit.helper(Opcode::Quantize, {input, step, zero});
        const Tensor raised = emit.helper(Opcode::Maximum, {codes, emit.value_of(least)});
        return emit.main(Opcode::Dequantize, {emit.helper(Opcode::Minimum, {raised, emit.value_of(most)}), step, zero});
    });
}

}  // namespace Mln::Sdk::Functional
