// What the readers of model files provide, and what they are given.
#pragma once

#include "frontend/import/builder.hpp"

namespace Mln {
struct SuppliedOperators;
}

namespace Mln::Import {

/// An extent as a file declares it. With neither a size nor a name, it is an unknown of its own.
struct DeclaredExtent {
    std::optional<int64_t> size;
    std::string name;
    std::optional<int64_t> fallback;  ///< For an open extent that the user leaves alone.
};

/// An input, output or weight as a file declares it.
struct DeclaredTensor {
    std::string name;
    std::optional<DType> dtype;                        ///< None if mlnc has no such type.
    std::string type;                                  ///< The file's own word for it.
    std::optional<std::vector<DeclaredExtent>> shape;  ///< None if even the rank is open.
    std::optional<QuantParam> quantparam;
};

/// Where the model meets its caller. It applies what the user says of shapes, dimensions, frozen values and state.
class Boundary {
public:
    virtual ~Boundary() = default;

    /// Lets the user bound the values in these tensors as if they were dimensions. It comes before `begin`.
    virtual void offer_bounds(std::set<std::string> tensors) = 0;
    /// Those that the user gave, by tensor. It comes after `begin`.
    virtual std::map<std::string, Dimension> bounds() const = 0;

    /// Begins an entrypoint, and gives a tensor for each of its inputs. Throws one Error for all that are left open.
    virtual Tensors begin(const std::string& entrypoint, std::span<const DeclaredTensor> inputs) = 0;
    /// Ends it. The declared shapes are only hints.
    virtual void end(std::span<const DeclaredTensor> outputs, const Tensors& values) = 0;
};

/// What `mlnc inspect` shows. It needs no shapes, and no support for the operators.
struct Summary {
    struct Signature {
        std::string name;
        std::vector<DeclaredTensor> inputs, outputs;
    };
    struct OperatorUse {
        int64_t count = 0;
        bool supported = true;
    };
    struct Weight {
        DeclaredTensor tensor;
        int64_t bytes = 0;
    };

    std::string format;  ///< As in "ONNX, opset 17, from pytorch 2.1".
    std::vector<Signature> signatures;
    std::map<std::string, OperatorUse> operators;
    std::map<std::string, int64_t> paths;  ///< The module paths, with the count of nodes at each.
    std::vector<Weight> weights;
};

// These throw one Error that lists every fault. Module paths start with "model".

void import_onnx(const Path& file, Builder& builder, Boundary& boundary, const SuppliedOperators& supplied);
Summary summarize_onnx(const Path& file);

/// For TFLite too.
void import_circle(const Path& file, Builder& builder, Boundary& boundary, const SuppliedOperators& supplied);
Summary summarize_circle(const Path& file);

}  // namespace Mln::Import
