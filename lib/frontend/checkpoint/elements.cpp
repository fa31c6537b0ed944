#include "frontend/checkpoint/elements.hpp"

#include <cstring>

#include "loop/arithmetic.hpp"

namespace Mln {

Elements decode(const StoredTensor& tensor) {
    const size_t width = bits_of(*tensor.dtype) / 8;
    Elements elements;
    for (size_t offset = 0; offset < tensor.bytes.size(); offset += width) {
        uint64_t bits = 0;
        std::memcpy(&bits, tensor.bytes.data() + offset, width);
        elements.push_back(from_bits(bits, *tensor.dtype));
    }
    return elements;
}

StoredTensor owning(DType dtype, std::vector<int64_t> shape, std::string bytes) {
    const auto owner = std::make_shared<const std::string>(std::move(bytes));
    return {std::string(name_of(dtype)), dtype, std::move(shape), *owner, owner};
}

StoredTensor encode(DType dtype, std::vector<int64_t> shape, const Elements& elements) {
    std::string bytes;
    for (const Scalar& element : elements) {
        const uint64_t bits = to_bits(convert(element, dtype), dtype);
        bytes.append(reinterpret_cast<const char*>(&bits), bits_of(dtype) / 8);
    }
    return owning(dtype, std::move(shape), std::move(bytes));
}

}  // namespace Mln
