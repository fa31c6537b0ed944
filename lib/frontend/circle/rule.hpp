// What the import of one TFLite or Circle operator is written with. The rules are in rules/, a family to a file.
#pragma once

#include <tuple>
#include <utility>

#include "frontend/circle/file.hpp"
#include "frontend/circle/quantized.hpp"

namespace Mln::Circle {

class Walker;

/// A value that must be known when the model is built depends on data.
class DependsOnData : public Unsupported {
public:
    using Unsupported::Unsupported;
};

/// One operator of the model, with its inputs already imported. What is missing or of the wrong kind throws Error.
struct Call {
    Walker& walker;
    Builder& builder;
    const Subgraph& subgraph;
    const OperatorEntry& entry;
    Table table;  ///< Of its options.
    /// Nothing for an input that is left out, or is a variable.
    std::vector<std::optional<Tensor>> operands;

    /// The options from slot 0 on, where each defaults to 0.
    template <typename... Fields>
    std::tuple<Fields...> options() const {
        return [&]<int... Slots>(std::integer_sequence<int, Slots...>) {
            return std::tuple{table.scalar<Fields>(Slots)...};
        }(std::make_integer_sequence<int, sizeof...(Fields)>());
    }

    bool has(size_t position) const { return position < entry.inputs.size() && entry.inputs[position] != no_tensor; }
    const TensorEntry& declared(size_t position) const;
    const TensorEntry& declared_output(size_t position = 0) const;
    DType output_dtype(size_t position = 0) const;

    Tensor input(size_t position) const;
    std::optional<Tensor> optional(size_t position) const;
    Tensors inputs() const;
    /// The elements of an input that decides a shape. Throws DependsOnData.
    Shape extents(size_t position) const;
    Index extent(size_t position) const;
    /// The same, where they must not depend on dimensions either.
    Integers integers(size_t position) const;
    int64_t integer(size_t position) const;

    /// An input that a recurrent operator starts from, in the shape that it needs.
    Tensor state(size_t position, const Shape& shape) const;
    /// Leaves a value there for the next call, if that input is a variable.
    void keep(size_t position, const Tensor& value) const;

    /// Whether an input holds codes that stand for real numbers.
    bool is_quantized(size_t position = 0) const;
    Quantized quantized(size_t position) const { return {input(position), Coding::of(declared(position))}; }
    Coding output_coding() const { return Coding::of(declared_output()); }
    /// The numbers that an input stands for, whether it is quantised or not.
    Tensor real(size_t position) const;
    /// Real numbers as the first output holds them.
    Tensor as_output(const Tensor& real) const;
    /// An input, with the scale and zero point of the first output if both have them.
    Tensor like_output(size_t position) const;
    /// The same for an operator that only moves or picks codes. TFLite's kernels for those ignore the scales, even if
    /// they differ, whereas Circle's quantiser means what it writes.
    Tensor moved(size_t position) const { return is_circle() ? like_output(position) : input(position); }
    bool is_circle() const;
    /// A scalar of the first output's type that stands for 0.
    Tensor output_zero() const;
    /// The name for a table that this operator needs.
    std::string key(std::string_view what) const { return fmt::format("{}/{}", builder.source.name, what); }
};

struct Outputs {
    Outputs(const Tensor& only) : tensors{only} {}
    Outputs(Tensors all) : tensors(std::move(all)) {}
    Outputs(std::initializer_list<Tensor> all) : tensors(all) {}

    Tensors tensors;
};

using Importer = std::function<Outputs(const Call&)>;

struct Rule {
    std::string name;
    Importer import;
    int options_tag = 0;  ///< That of the table which it reads. As in TFLite, any other counts as none.
    std::string limits;   ///< What it refuses, for the table of operators.
};

/// The limit of operators that TFLite has no integer kernel for, though Circle's quantiser leaves them in its models.
inline constexpr const char* in_floats = "quantised values are computed in floats";

using Rules = std::vector<Rule>;

/// The operator is that opcode, with all of its inputs as they are.
Importer directly(Opcode opcode);

}  // namespace Mln::Circle
