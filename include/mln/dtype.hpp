// The element types of tensors.
#pragma once

#include <optional>
#include <string_view>

namespace Mln {

enum class DType {
    Float32,
    Float16,
    Int32,
    Int16,
    Int8,
    Int4,
    UInt32,
    UInt8,
    UInt4,
    BFloat16,
    Float64,
    Int64,
    UInt64,
    UInt16,
    Bool,
};

/// The spelling in manifests and text IR, such as "f32", "bf16", "u4" or "bool".
std::string_view name_of(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

/// Bits that one element takes in memory. A bool takes a byte.
int bits_of(DType dtype);
bool is_float(DType dtype);
/// True for signed integers and floats.
bool is_signed(DType dtype);

}  // namespace Mln
