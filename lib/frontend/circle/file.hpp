// What a TFLite or Circle file holds. Every index in it has been checked, but for those in operators' options.
#pragma once

#include "frontend/circle/table.hpp"
#include "frontend/import/importer.hpp"

namespace Mln::Circle {

using namespace Import;

/// Stands for an operand that is left out.
inline constexpr int64_t no_tensor = -1;

/// Each run of `size` elements along the last axis has its own scale and zero point, which are tensors of the subgraph.
struct Blocks {
    int64_t scales = no_tensor, zero_points = no_tensor, size = 0;
};

struct TensorEntry {
    std::string name;
    std::string type;            ///< As in "FLOAT32".
    std::optional<DType> dtype;  ///< Four-bit integers count as the bytes that they are unpacked to.
    Integers shape;
    Integers signature;  ///< Empty, or the shape with -1 for each open extent.
    std::string_view data;
    bool is_variable = false;
    std::optional<QuantParam> quantparam;
    std::optional<Blocks> blocks;
    std::optional<SparsityParam> sparsity;
    std::string obstacle;  ///< Why its data cannot be used, if so.

    bool is_packed() const { return type == "INT4" || type == "UINT4"; }
    bool is_all_zeros() const { return data.find_first_not_of('\0') == std::string_view::npos; }
    DeclaredTensor declared() const;
};

struct OperatorEntry {
    std::string name;  ///< As in "CONV_2D".
    std::string custom_name;
    int version = 1;
    Integers inputs, outputs, intermediates;  ///< Only inputs may be no_tensor.
    int options_tag = 0;                      ///< Those of the second union count from `second_union`.
    Table options;
    std::string_view custom_options;

    /// With its custom name, if it has one.
    std::string full_name() const { return custom_name.empty() ? name : name + " " + custom_name; }
};

inline constexpr int second_union = 256;

struct Subgraph {
    std::vector<TensorEntry> tensors;
    Integers inputs, outputs;
    std::vector<OperatorEntry> operators;

    std::vector<DeclaredTensor> declared(const Integers& indices) const;
    /// Operators have no names, so this is the name of its first output, and the module that this lies in.
    Source source_of(const OperatorEntry& entry) const;
};

struct Signature {
    std::string name;
    size_t subgraph = 0;
};

struct File {
    /// Throws Error if the file is not sound.
    explicit File(const Path& file);

    Path path;
    MappedFile mapping;
    bool is_circle = false;
    std::string description;
    std::vector<Subgraph> subgraphs;
    std::vector<Signature> signatures;  ///< At least one.
};

/// The last scope of a tensor's name, spelled as a segment of a module path.
std::string last_segment(const std::string& tensor_name);

}  // namespace Mln::Circle
