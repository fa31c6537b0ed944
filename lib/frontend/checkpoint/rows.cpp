// The rows of a stored tensor, whatever its type.
#include <sys/mman.h>
#include <unistd.h>

#include <mln/sdk/half.hpp>

#include <cstring>
#include <functional>
#include <numeric>

#include "frontend/checkpoint/checkpoint.hpp"
#include "frontend/checkpoint/ggml.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// The bytes need not be aligned.
template <typename Number>
void read_as(const char* bytes, std::span<float> values) {
    for (size_t i = 0; i < values.size(); ++i) {
        Number number;
        std::memcpy(static_cast<void*>(&number), bytes + i * sizeof number, sizeof number);
        values[i] = static_cast<float>(number);
    }
}

void read_elements(DType dtype, const char* bytes, std::span<float> values) {
    switch (dtype) {
        case DType::Float64: return read_as<double>(bytes, values);
        case DType::Float32: return read_as<float>(bytes, values);
        case DType::Float16: return read_as<Sdk::Half>(bytes, values);
        case DType::BFloat16: return read_as<Sdk::BFloat16>(bytes, values);
        default: bug("rows of {} are read as f32", name_of(dtype));
    }
}

/// With the pages that it shares with its neighbours, which come back if those are read.
void release_pages(std::string_view bytes) {
    if (bytes.empty()) return;
    const size_t before = reinterpret_cast<uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
    madvise(const_cast<char*>(bytes.data()) - before, before + bytes.size(), MADV_DONTNEED);
}

}  // namespace

int64_t StoredTensor::row_count() const {
    return shape.empty() ? 1 : std::accumulate(shape.begin(), shape.end() - 1, int64_t{1}, std::multiplies());
}

int64_t StoredTensor::row_length() const {
    return shape.empty() ? 1 : shape.back();
}

std::string_view StoredTensor::row_bytes(int64_t first, int64_t count) const {
    if (first < 0 || count < 0 || first + count > row_count())
        bug("{} rows from row {} on are not among the {} of a tensor", count, first, row_count());
    if (count == 0) return {};
    const int64_t each = std::ssize(bytes) / row_count();
    return bytes.substr(first * each, count * each);
}

void StoredTensor::read_rows(int64_t first, std::span<float> values) const {
    if (values.empty()) return;
    if (std::ssize(values) % row_length() != 0) bug("{} values are not rows of {}", values.size(), row_length());
    const char* source = row_bytes(first, std::ssize(values) / row_length()).data();
    if (blocks)
        decode_blocks(*blocks, source, values);
    else
        read_elements(dtype.value(), source, values);
}

void StoredTensor::release_rows(int64_t first, int64_t count) const {
    if (mapped) release_pages(row_bytes(first, count));
}

void StoredTensor::release() const {
    if (mapped) release_pages(bytes);
}

}  // namespace Mln
