// Writing one tensor over a part of another.
#include "ops/shapes.hpp"

namespace Mln {
namespace {

Types infer_update_region(Inference& inference) {
    const TensorType& target = inference.operands[0];
    const Shape& region = inference.operands[1].shape;
    if (region.size() != target.shape.size())
        fail("its region {} needs as many axes as its target {}", text_of(region), text_of(target.shape));
    const Shape offsets = per_axis(inference, "offsets");
    for (size_t axis = 0; axis < region.size(); ++axis)
        require_at_most(inference, offsets[axis] + region[axis], target.shape[axis],
                        fmt::format("the region {} at {} leaves axis {} of {}", text_of(region), text_of(offsets), axis,
                                    text_of(target.shape)));
    return {{common_dtype(inference), target.shape}};
}

/// This is its meaning. In a kernel of its own it writes only the region: see lower_region_kernel.
std::vector<LazyTensor> lower_update_region(Lowering& lowering) {
    return lowering.result([target = lowering.operands[0], region = lowering.operands[1],
                            offsets = lowering.node.extents("offsets")](KernelBuilder& kernel, const Shape& at) {
        Shape within;
        for (size_t axis = 0; axis < at.size(); ++axis) within.push_back(at[axis] - offsets[axis]);
        return kernel.inside(
            within, region.shape, [&] { return region.element(kernel, within); }, target.element(kernel, at));
    });
}

}  // namespace

Family region_operators() {
    return {{Opcode::UpdateRegion,
             Category::Sequential,
             {{"target"}, {"region"}},
             {required_list("offsets")},
             infer_update_region,
             lower_update_region}};
}

}  // namespace Mln
