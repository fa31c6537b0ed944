// Integer codes whose rows are cut into blocks, each with a scale of its own. Codecs are written with these.
#include <algorithm>

#include "ops/families.hpp"

namespace Mln {
namespace {

constexpr double largest_code = 127;

int64_t row_length(const Inference& inference, size_t operand) {
    const Index& length = ranked_at_least(inference, operand, 1).back();
    if (length.constant().value_or(0) < 1) fail("its rows must have a constant length above 0, not {}", length);
    return *length.constant();
}

/// Requires a float for each block of the codes, and gives the length of a block.
int64_t block_length(Inference& inference, size_t codes, size_t scales) {
    const TensorType &whole = inference.operands[codes], &each = inference.operands[scales];
    if (is_float(whole.dtype) || whole.dtype == DType::Bool || bits_of(whole.dtype) > 16)
        fail("its codes must be integers of 8 or 16 bits, not {}", name_of(whole.dtype));
    if (!is_float(each.dtype)) fail("its scales and offsets must be floats, not {}", name_of(each.dtype));
    const int64_t length = row_length(inference, codes), blocks = row_length(inference, scales);
    ranked(inference, scales, whole.shape.size());
    if (length % blocks != 0) fail("rows of {} codes cannot be cut into {} blocks", length, blocks);
    for (size_t axis = 0; axis + 1 < whole.shape.size(); ++axis)
        inference.require_equal(whole.shape[axis], each.shape[axis], "the rows of its codes and of its scales");
    return length / blocks;
}

/// Of the block that holds element `k` of a row of `length`.
Expr of_block(KernelBuilder& kernel, const LazyTensor& blocks, const Shape& row, const Index& k, const Index& length) {
    return cast(DType::Float32, blocks.element(kernel, replace_tail(row, 1, {k / (length / blocks.shape.back())})));
}

std::vector<LazyTensor> as_view_if_operands_are(const Lowering& lowering, ElementFunction element) {
    std::vector<LazyTensor> result = lowering.result(std::move(element));
    result[0].is_view = std::ranges::all_of(lowering.operands, &LazyTensor::is_view);
    return result;
}

Types infer_unpack(Inference& inference) {
    const int64_t bits = inference.node.integer("bits"), run = inference.node.integer("run");
    const TensorType& bytes = inference.operands[0];
    if (bytes.dtype != DType::UInt8) fail("it unpacks u8, not {}", name_of(bytes.dtype));
    if (bits != 1 && bits != 2 && bits != 4) fail("a field has 1, 2 or 4 bits, not {}", bits);
    const int64_t length = row_length(inference, 0);
    if (run < 1 || length % run != 0) fail("rows of {} bytes cannot be cut into runs of {}", length, run);
    return {{DType::UInt8, replace_tail(bytes.shape, 1, {length * (8 / bits)})}};
}

std::vector<LazyTensor> lower_unpack(Lowering& lowering) {
    const int64_t bits = lowering.node.integer("bits"), run = lowering.node.integer("run"), fields = 8 / bits;
    return as_view_if_operands_are(lowering, [=, bytes = lowering.operands[0]](KernelBuilder& kernel, const Shape& at) {
        const Index& k = at.back();
        const Expr byte = bytes.element(kernel, replace_tail(at, 1, {k / (run * fields) * run + k % run}));
        const Expr field = compute(Op::ShiftRight, {byte, cast(DType::UInt8, index_value(k / run % fields * bits))});
        return compute(Op::And, {field, constant(DType::UInt8, (int64_t{1} << bits) - 1)});
    });
}

Types infer_dequantize(Inference& inference) {
    for (size_t operand = 1; operand < inference.operands.size(); ++operand) block_length(inference, 0, operand);
    return {{DType::Float32, inference.operands[0].shape}};
}

std::vector<LazyTensor> lower_dequantize(Lowering& lowering) {
    const Expr zero_point = constant(DType::Int32, lowering.node.integer("zero_point"));
    return as_view_if_operands_are(lowering, [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Index& length = operands[0].shape.back();
        const Expr steps = cast(DType::Float32, cast(DType::Int32, operands[0].element(kernel, at)) - zero_point);
        const Expr scaled = steps * of_block(kernel, operands[1], at, at.back(), length);
        return operands.size() > 2 ? scaled + of_block(kernel, operands[2], at, at.back(), length) : scaled;
    });
}

Types infer_quantize(Inference& inference) {
    const int64_t block = inference.node.integer("block"), length = row_length(inference, 0);
    const TensorType& input = inference.operands[0];
    if (input.dtype != DType::Float32) fail("its input must be f32, not {}", name_of(input.dtype));
    if (block < 1 || length % block != 0) fail("rows of {} cannot be cut into blocks of {}", length, block);
    const DType scales = dtype_attribute(inference.node);
    if (!is_float(scales)) fail("its scales must be floats, not {}", name_of(scales));
    return {{DType::Int8, input.shape}, {scales, replace_tail(input.shape, 1, {length / block})}};
}

std::vector<LazyTensor> lower_quantize(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const LazyTensor input = builder.view("values", lowering.operands[0]);
    const Axis within{"k", lowering.node.integer("block")};
    const TensorType& type = lowering.node.results[1];
    const auto number = [](double value) { return constant(DType::Float32, value); };
    const auto scale = [=](KernelBuilder& kernel, const Shape& at) {
        const Expr peak = kernel.reduce(Op::Max, DType::Float32, {&within, 1}, [&](const Shape& k) {
            return compute(Op::Abs, {input.element(kernel, replace_tail(at, 1, {at.back() * within.extent + k[0]}))});
        });
        return cast(type.dtype, peak / number(largest_code));
    };
    const LazyTensor scales = builder.stage("scale", {type.dtype, type.shape, scale});
    // A block of zeros gives 0 / 0, and the cast makes 0 of that.
    const auto code = [=](KernelBuilder& kernel, const Shape& at) {
        const Expr steps = input.element(kernel, at) / of_block(kernel, scales, at, at.back(), input.shape.back());
        return cast(DType::Int8, compute(Op::Round, {steps}));
    };
    return {{DType::Int8, input.shape, code}, scales};
}

Types infer_fully_connected(Inference& inference) {
    const int64_t inputs = block_length(inference, 0, 1), weights = block_length(inference, 2, 3);
    const Shape &input = inference.operands[0].shape, &codes = ranked(inference, 2, 2);
    if (bits_of(inference.operands[0].dtype) != 8 || bits_of(inference.operands[2].dtype) != 8)
        fail("its codes must be integers of 8 bits");
    if (input.back() != codes[1]) fail("the last extents of {} and {} differ", text_of(input), text_of(codes));
    if (inference.operands.size() > 4 && block_length(inference, 2, 4) != weights)
        fail("it needs as many offsets as scales");
    const int64_t shorter = std::min(inputs, weights), zero_point = inference.node.integer("zero_point");
    if (std::max(inputs, weights) % shorter != 0) fail("blocks of {} and of {} do not nest", inputs, weights);
    if (std::abs(zero_point) > 255 || shorter > INT32_MAX / (255 * (255 + std::abs(zero_point))))
        fail("the sum over a block of {} might not fit 32 bits", shorter);
    return {{DType::Float32, replace_tail(input, 1, {codes[0]})}};
}

/// Over a block, with x = xs * xc and w = ws * (wc - z) + wo:
///   x . w = xs * ws * (xc . wc - z * sum(xc)) + xs * sum(xc) * wo
std::vector<LazyTensor> lower_fully_connected(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const LazyTensor input = builder.view("rows", operands[0]), codes = builder.view("matrix", operands[2]);
    const Index length = codes.shape[1];
    Index blocks = max(operands[1].shape.back(), operands[3].shape.back());
    // A row of one block is taken in halves, so that it has the loop over blocks that strategies know the product by.
    if (blocks == 1 && length % 2 == 0) blocks = 2;
    const Axis block{"b", blocks}, within{"k", length / blocks};
    const auto sum_over = [=](KernelBuilder& kernel, const Index& b, const std::function<Expr(const Index&)>& term) {
        return kernel.reduce(Op::Add, DType::Int32, {&within, 1},
                             [&](const Shape& k) { return term(b * within.extent + k[0]); });
    };
    const auto input_code = [=](KernelBuilder& kernel, const Shape& row, const Index& k) {
        return cast(DType::Int32, input.element(kernel, replace_tail(row, 1, {k})));
    };
    const auto input_sum = [=](KernelBuilder& kernel, const Shape& at) {
        return sum_over(kernel, at.back(), [&](const Index& k) { return input_code(kernel, at, k); });
    };
    const auto for_each_block = [&](const std::string& name, DType dtype, const ElementFunction& element) {
        return builder.stage(name, {dtype, replace_tail(input.shape, 1, {block.extent}), element});
    };

    LazyTensor scales = operands[1];
    if (!scales.is_view || lowering.operand_types[1]->dtype != DType::Float32 || scales.shape.back() != block.extent)
        scales = for_each_block("scale", DType::Float32, [&](KernelBuilder& kernel, const Shape& at) {
            return of_block(kernel, operands[1], at, at.back(), block.extent);
        });
    std::optional<LazyTensor> shifts, totals;
    if (const int64_t zero_point = lowering.node.integer("zero_point"); zero_point != 0)
        shifts = for_each_block("shift", DType::Int32, [&](KernelBuilder& kernel, const Shape& at) {
            return input_sum(kernel, at) * constant(DType::Int32, -zero_point);
        });
    if (operands.size() > 4)
        totals = for_each_block("total", DType::Float32, [&](KernelBuilder& kernel, const Shape& at) {
            return cast(DType::Float32, input_sum(kernel, at)) * scales.element(kernel, at);
        });

    const auto block_product = [=](KernelBuilder& kernel, const Shape& at, const Index& b) {
        const Shape of_input = replace_tail(at, 1, {b}), of_weights{at.back(), b};
        Expr dot = sum_over(kernel, b, [&](const Index& k) {
            return input_code(kernel, at, k) * cast(DType::Int32, codes.element(kernel, {at.back(), k}));
        });
        if (shifts) dot = dot + shifts->element(kernel, of_input);
        const Expr scale =
            scales.element(kernel, of_input) * of_block(kernel, operands[3], of_weights, b, block.extent);
        Expr term = cast(DType::Float32, dot) * scale;
        if (!totals) return term;
        return term + totals->element(kernel, of_input) * of_block(kernel, operands[4], of_weights, b, block.extent);
    };
    std::vector<std::string> axes(input.shape.size(), "i");
    axes.back() = "j";
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        return kernel.reduce(Op::Add, DType::Float32, {&block, 1},
                             [&](const Shape& b) { return block_product(kernel, at, b[0]); });
    };
    return lowering.result(element, axes);
}

}  // namespace

Family block_codes_operators() {
    const AttributeSpec zero_point{"zero_point", int64_t{0}};
    const OperandSpec offsets{"offsets", optional_operand};
    return {
        // `run` neighbouring bytes give their lowest fields, then their next fields, and so on.
        {Opcode::UnpackBits,
         Category::Decoding,
         {{"bytes"}},
         {{"bits", int64_t{0}, required}, {"run", int64_t{1}}},
         infer_unpack,
         lower_unpack},
        // (code - zero_point) * scale + offset, in f32. The count of scales in a row gives the length of a block.
        {Opcode::BlockDequantize,
         Category::Decoding,
         {{"codes"}, {"scales"}, offsets},
         {zero_point},
         infer_dequantize,
         lower_dequantize},
        // Gives i8 codes, and scales of `dtype` that take each block's largest magnitude to 127.
        {Opcode::BlockQuantize,
         Category::Reduction,
         {{"input"}},
         {{"block", int64_t{0}, required}, {"dtype", "f32"}},
         infer_quantize,
         lower_quantize},
        // FULLY_CONNECTED of two BLOCK_DEQUANTIZEs, with the products in each block taken in integers.
        {Opcode::BlockFullyConnected,
         Category::Contraction,
         {{"input"}, {"input_scales"}, {"codes"}, {"scales"}, offsets},
         {zero_point},
         infer_fully_connected,
         lower_fully_connected},
    };
}

}  // namespace Mln
