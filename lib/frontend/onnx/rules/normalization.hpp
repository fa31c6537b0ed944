// Normalisation, for the rules of the operators that have it fused in.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// LAYER_NORM or RMS_NORM over `axis` and the axes after it.
struct RowNorm {
    Opcode opcode;
    Tensor input;
    double epsilon;
    int64_t axis = -1;

    /// In the type of the scale. Scale and bias broadcast.
    Tensor output(const Tensor& scale, const std::optional<Tensor>& bias) const;
    /// What is subtracted from each row, and what it is then multiplied by.
    Tensor mean() const;
    Tensor gain() const;
};

/// Each of `groups` runs of channels, along `axis`, with a mean of 0 and a variance of 1 in each sample.
Tensor normalized_groups(const Tensor& x, int64_t axis, int64_t groups, double epsilon);

}  // namespace Mln::Onnx
