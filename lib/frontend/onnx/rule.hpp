// What the import of one ONNX operator is written with. The rules are in rules/, a family to a file.
#pragma once

#include "frontend/import/builder.hpp"

namespace Mln::Onnx {

using namespace Import;

/// One node of the model, with its inputs already imported. What is missing or of the wrong kind throws Error.
class Call {
public:
    virtual ~Call() = default;

    virtual Builder& builder() const = 0;
    /// The version of its domain that the model imports.
    virtual int64_t opset() const = 0;

    /// Counts inputs that are left out, too.
    virtual size_t input_count() const = 0;
    /// Nothing if it is left out.
    virtual std::optional<Tensor> optional(size_t position) const = 0;
    Tensor input(size_t position) const;
    Tensors inputs() const;
    /// The elements of an input that decides a shape. Throws Unsupported if they depend on data.
    Shape extents(size_t position) const;
    /// The same, where they must not depend on dimensions either.
    Integers integers(size_t position) const;
    int64_t integer(size_t position) const;
    std::vector<double> reals(size_t position) const;

    /// Counts outputs that are left out, too.
    virtual size_t output_count() const = 0;
    virtual bool wants_output(size_t position) const = 0;

    // An attribute or a last input that no rule asks for makes the node unsupported, so that none is silently ignored.

    virtual bool has(const std::string& attribute) const = 0;
    /// For attributes that do not bear on the results.
    virtual void ignore(std::initializer_list<const char*> attributes) const = 0;
    /// An attribute is required unless there is an `otherwise`.
    virtual int64_t int_attribute(const std::string& name, std::optional<int64_t> otherwise = {}) const = 0;
    virtual double real_attribute(const std::string& name, std::optional<double> otherwise = {}) const = 0;
    virtual std::string text_attribute(const std::string& name, std::optional<std::string> otherwise = {}) const = 0;
    /// A list that is left out is empty.
    virtual Integers ints_attribute(const std::string& name) const = 0;
    virtual std::vector<double> reals_attribute(const std::string& name) const = 0;
    virtual std::vector<std::string> texts_attribute(const std::string& name) const = 0;
    /// Dense or sparse.
    virtual Tensor tensor_attribute(const std::string& name) const = 0;
    /// It must be 0 or 1, as runtimes disagree on what other values mean.
    bool flag(const std::string& name, bool otherwise = false) const;
};

/// The type that a TensorProto.DataType stands for. Throws Unsupported if mlnc has none.
DType dtype_of(int64_t code);

/// The outputs in order. Those at the end that the node does not want may be left out.
struct Outputs {
    Outputs(const Tensor& only) : tensors{only} {}
    Outputs(Tensors all) : tensors(std::move(all)) {}
    Outputs(std::initializer_list<Tensor> all) : tensors(all) {}

    Tensors tensors;
};

struct Rule {
    std::string name;  ///< With its domain, unless that is ONNX's own: "Conv", "com.microsoft.Gelu".
    int64_t since;     ///< The oldest opset in which the operator means what the rule implements.
    std::function<Outputs(const Call&)> import;
    std::string limits;  ///< Whole sentences, for the table of operators.
};

using Rules = std::vector<Rule>;

}  // namespace Mln::Onnx
