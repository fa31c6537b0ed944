// How far one tensor is from another.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <string>

namespace Mln {

/// An element passes if |got - expected| <= absolute + relative * |expected|. NaN equals NaN, and an infinity itself.
/// What is left out follows from the type. For integers only `absolute` counts, and it is 0 unless given.
struct Tolerance {
    std::optional<double> relative, absolute;
    DType computed_in = DType::Float64;  ///< A float is no more precise than this, whatever its own type.
};

/// The share of a float of this type by which it may be off.
double relative_of(const Tolerance& tolerance, DType dtype);

struct Difference {
    size_t elements = 0;
    size_t beyond = 0;      ///< The elements that do not pass.
    double largest = 0;     ///< Infinite if a number meets NaN or infinity, or if types or shapes differ.
    std::string example;    ///< The worst that does not pass, in words. Empty if all do.
    size_t not_finite = 0;  ///< Expected elements that are NaN or infinite. Where all are, passing says little.
};

Difference compare(const Runtime::Tensor& got, const Runtime::Tensor& expected, const Tolerance& tolerance);

/// The classes run along the last axis that is longer than 1, and each position of the others is a row.
struct Top1 {
    size_t rows = 0;
    size_t agreeing = 0;  ///< Those whose best class is also one of the best in the expected tensor.

    void add(const Top1& more) { *this = {rows + more.rows, agreeing + more.agreeing}; }
    double share() const { return rows == 0 ? 0 : static_cast<double>(agreeing) / static_cast<double>(rows); }
};

Top1 compare_classes(const Runtime::Tensor& got, const Runtime::Tensor& expected);

}  // namespace Mln
