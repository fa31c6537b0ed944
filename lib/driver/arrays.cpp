#include "driver/arrays.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "loop/arithmetic.hpp"

namespace Mln {

using Runtime::Tensor;

Tensor zeros(DType dtype, std::vector<int64_t> shape) {
    Tensor tensor(dtype, std::move(shape));
    std::ranges::fill(tensor.bytes(), std::byte{0});
    return tensor;
}

size_t element_count(const Tensor& tensor) {
    return std::accumulate(tensor.shape().begin(), tensor.shape().end(), size_t{1}, std::multiplies());
}

Scalar element_at(const Tensor& tensor, size_t position) {
    const size_t width = bits_of(tensor.dtype()) / 8;
    uint64_t bits = 0;
    std::memcpy(&bits, &tensor.bytes()[position * width], width);
    return from_bits(bits, tensor.dtype());
}

double real_at(const Tensor& tensor, size_t position) {
    const Scalar element = element_at(tensor, position);
    if (const auto* real = std::get_if<double>(&element)) return *real;
    const int64_t integer = std::get<int64_t>(element);
    return is_signed(tensor.dtype()) ? static_cast<double>(integer)
                                     : static_cast<double>(static_cast<uint64_t>(integer));
}

void set_element(Tensor& tensor, size_t position, const Scalar& value) {
    const size_t width = bits_of(tensor.dtype()) / 8;
    const uint64_t bits = to_bits(convert(value, tensor.dtype()), tensor.dtype());
    std::memcpy(&tensor.bytes()[position * width], &bits, width);
}

Tensor converted(const Tensor& tensor, DType dtype) {
    Tensor result = zeros(dtype, tensor.shape());
    for (size_t i = 0, count = element_count(tensor); i < count; ++i) set_element(result, i, element_at(tensor, i));
    return result;
}

}  // namespace Mln
