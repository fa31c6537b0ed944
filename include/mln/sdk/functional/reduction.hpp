// Operations that reduce axes away.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct ReduceMin {
    using Options = ReductionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

struct Product {
    using Options = ReductionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

struct Any {
    using Options = ReductionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

struct All {
    using Options = ReductionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

struct VarianceOptions {
    std::vector<int64_t> axes = {};  ///< None means all.
    bool keep_dims = false;
    int64_t correction = 1;  ///< Taken from the count that divides: 1 for a sample, 0 for a population.
};

struct Variance {
    using Options = VarianceOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

/// The first position of the largest element along an axis, in i64.
struct ArgMax {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis = -1);
};

struct ArgMin {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis = -1);
};

}  // namespace Mln::Sdk::Functional
