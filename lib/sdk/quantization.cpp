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

}  // namespace Mln::Sdk::Functional
