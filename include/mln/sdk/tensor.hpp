// The values that modules compute with. A tensor has a type, but no data: that comes when the model runs.
#pragma once

#include <mln/dtype.hpp>
#include <mln/sdk/call_site.hpp>
#include <mln/sdk/extent.hpp>

namespace Mln::Sdk {

class Tensor {
public:
    /// In a specialization, an open extent that is named after its input and axis, as in "image_0".
    static constexpr int64_t Dynamic = -1;  // NOLINT(readability-identifier-naming)

    /// These describe an input in Module::specializations(). Without a name, it is input_0, input_1 and so on.
    Tensor(std::string name, DType dtype, Shape shape);
    Tensor(DType dtype, Shape shape);

    const std::string& name() const { return name_; }
    DType dtype() const { return dtype_; }
    const Shape& shape() const { return shape_; }
    /// A negative axis counts from the end.
    Extent extent(AtSite<int64_t> axis) const;

    /// The same value, under the name that it has as an output of Module::graph().
    [[nodiscard]] Tensor named(std::string name) const;

private:
    friend struct Access;

    std::string name_;
    DType dtype_;
    Shape shape_;
    uint32_t trace_ = 0, node_ = 0, result_ = 0;
};

/// A tensor, or a number that takes the dtype of the operation's other operand.
struct Operand {
    Operand(const Tensor& value) : tensor(value) {}
    Operand(double value) : number(value) {}

    std::optional<Tensor> tensor;
    double number = 0;
};

}  // namespace Mln::Sdk
