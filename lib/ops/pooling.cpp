// Operators that reduce each channel of an NHWC image over a sliding window.
#include "ops/families.hpp"
#include "ops/window.hpp"

namespace Mln {
namespace {

Types infer_pool(Inference& inference) {
    const Shape& image = ranked(inference, 0, 4);
    const std::vector<int64_t> size = numbers_attribute(inference.node, "window", 2, 1);
    const Window window = Window::of(inference.node, {size[0], size[1]});
    for (size_t side = 0; side < 4; ++side)
        if (inference.graph.ranges().proves_at_most(window.reach(side % 2), window.padding[side]))
            fail("its padding must be smaller than its window");
    const DType dtype =
        inference.node.opcode == Opcode::L2Pool2D ? common_float_dtype(inference) : common_dtype(inference);
    if (dtype == DType::Bool) fail("it needs numbers, not bool");
    return {{dtype, window.result(inference, image, image[3])}};
}

/// One window of a pool.
struct Pool {
    LazyTensor image;
    Window window;

    explicit Pool(const Lowering& lowering)
        : image(lowering.kernel.view("image", lowering.operands[0])),
          window(Window::of(lowering.node, lowering.node.extents("window"))) {}

    /// Combines term(element) over the taps that are inside the image. The terms have the type of `identity`.
    Expr reduce(KernelBuilder& kernel, const Shape& at, Op op, const Expr& identity,
                const std::function<Expr(const Expr&)>& term) const {
        return kernel.reduce(op, identity.dtype, Window::taps(window.size), [&](const Shape& k) {
            const Shape source = window.unpadded(window.tap(at, k, at[3]));
            return kernel.inside(source, image.shape, [&] { return term(image.element(kernel, source)); }, identity);
        });
    }

    /// The taps that are inside the image, or with `padding`, inside the padded image.
    Index count(const Shape& at, bool padding) const {
        if (padding && !window.ceil_mode) return product(window.size);
        const Shape corner = window.unpadded(window.tap(at, {0, 0}, 0));
        Index count = 1;
        for (size_t axis = 0; axis < 2; ++axis) {
            const Index& first = corner[axis + 1];
            const int64_t step = window.dilations[axis];
            const Index begin = padding ? first : max(first, 0);
            const Index end =
                min(first + window.size[axis] * step, image.shape[axis + 1] + (padding ? window.after(axis) : 0));
            count = count * (ceil_div(end - first, step) - ceil_div(begin - first, step));
        }
        return count;
    }
};

std::vector<LazyTensor> lower_max(Lowering& lowering) {
    const auto element = [pool = Pool(lowering)](KernelBuilder& kernel, const Shape& at) {
        return pool.reduce(kernel, at, Op::Max, lowest(pool.image.dtype), std::identity{});
    };
    return lowering.result(element, image_axes(4));
}

std::vector<LazyTensor> lower_average(Lowering& lowering) {
    const DType dtype = lowering.type().dtype;
    const DType wide = is_float(dtype) ? dtype : bits_of(dtype) < 32 ? DType::Int32 : DType::Int64;
    const bool count_padding = lowering.node.integer("count_padding") != 0;
    const auto element = [=, pool = Pool(lowering)](KernelBuilder& kernel, const Shape& at) {
        const Expr zero = constant(wide, 0.0);
        const Expr total = pool.reduce(kernel, at, Op::Add, zero, [&](const Expr& x) { return cast(wide, x); });
        const Index count = pool.count(at, count_padding);
        if (is_float(dtype)) return total / cast(wide, index_value(count));
        const Expr half = cast(wide, index_value(count / 2));
        return cast(dtype, (total + select(less(total, zero), -half, half)) / cast(wide, index_value(count)));
    };
    return lowering.result(element, image_axes(4));
}

std::vector<LazyTensor> lower_l2(Lowering& lowering) {
    const auto element = [pool = Pool(lowering)](KernelBuilder& kernel, const Shape& at) {
        const DType dtype = pool.image.dtype;
        const Expr total = pool.reduce(kernel, at, Op::Add, constant(dtype, 0.0), [](const Expr& x) { return x * x; });
        return compute(Op::Sqrt, {total / cast(dtype, index_value(pool.count(at, false)))});
    };
    return lowering.result(element, image_axes(4));
}

}  // namespace

Family pooling_operators() {
    // Padding is [top, left, bottom, right]. Window explains it, and ceil_mode.
    const std::vector<AttributeSpec> sliding{{"window", Shape{}, required}, {"strides", Shape{1, 1}},
                                             {"dilations", Shape{1, 1}},    {"padding", Shape{0, 0, 0, 0}},
                                             {"flat_extents", int64_t{0}},  {"ceil_mode", int64_t{0}}};
    std::vector<AttributeSpec> averaging = sliding;
    averaging.push_back({"count_padding", int64_t{0}});
    return {
        {Opcode::MaxPool2D, Category::Reduction, {{"input"}}, sliding, infer_pool, lower_max},
        // The average of integers has their type, and halves are rounded away from zero.
        {Opcode::AveragePool2D, Category::Reduction, {{"input"}}, averaging, infer_pool, lower_average},
        // The root of the mean square.
        {Opcode::L2Pool2D, Category::Reduction, {{"input"}}, sliding, infer_pool, lower_l2},
    };
}

}  // namespace Mln
