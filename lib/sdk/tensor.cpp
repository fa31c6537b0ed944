#include "sdk/access.hpp"

namespace Mln::Sdk {

Extent::Extent(const char* dimension) : text_(dimension) {
    if (!is_identifier(text_))
        fail("{} cannot name a dimension: use letters, digits and underscores, and no digit first", quote(text_));
}

std::optional<int64_t> Extent::constant() const {
    return Access::index_of(*this).constant();
}

Extent operator+(const Extent& a, const Extent& b) {
    return Access::extent_of(Access::index_of(a) + Access::index_of(b));
}

Extent operator-(const Extent& a, const Extent& b) {
    return Access::extent_of(Access::index_of(a) - Access::index_of(b));
}

Extent operator*(const Extent& a, const Extent& b) {
    return Access::extent_of(Access::index_of(a) * Access::index_of(b));
}

Extent operator/(const Extent& a, const Extent& b) {
    return Access::extent_of(Access::index_of(a) / Access::index_of(b));
}

Extent operator%(const Extent& a, const Extent& b) {
    return Access::extent_of(Access::index_of(a) % Access::index_of(b));
}

Tensor::Tensor(std::string name, DType dtype, Shape shape)
    : name_(std::move(name)), dtype_(dtype), shape_(std::move(shape)) {}

Tensor::Tensor(DType dtype, Shape shape) : Tensor("", dtype, std::move(shape)) {}

Extent Tensor::extent(AtSite<int64_t> axis) const {
    return axis.run([&](int64_t given) { return shape_[axis_of(*this, given)]; });
}

Tensor Tensor::named(std::string name) const {
    Tensor copy = *this;
    copy.name_ = std::move(name);
    return copy;
}

std::string text_of(const Tensor& tensor) {
    return fmt::format("{}[{}]", name_of(tensor.dtype()), join_as(tensor.shape(), std::mem_fn(&Extent::text)));
}

size_t axis_of(const Tensor& tensor, int64_t axis) {
    const int64_t rank = std::ssize(tensor.shape());
    if (axis < -rank || axis >= rank) fail("{} has no axis {}", text_of(tensor), axis);
    return axis < 0 ? axis + rank : axis;
}

}  // namespace Mln::Sdk
