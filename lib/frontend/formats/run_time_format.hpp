// A format for values that exist only while the model runs: activations, inputs and outputs.
#pragma once

#include "frontend/formats/codecs.hpp"

namespace Mln {

/// The codec's graph encode and decode, for floats of any type. A format that is a float type is a mere cast, so that
/// it also holds scalars, and rows whose length is open.
class RunTimeFormat {
public:
    /// `what` is for messages. Throws Error if the format cannot hold values of this type.
    RunTimeFormat(Graph& graph, Codecs& codecs, const Scheme& scheme, SchemeSubject subject, const TensorType& type,
                  std::string what);

    /// Whether the values are in this format as they are.
    bool changes_nothing() const { return plain_ == dtype_; }
    /// Whether each element is stored by itself, and not as part of a row.
    bool is_plain() const { return plain_.has_value(); }
    const std::vector<Component>& components() const { return components_; }

    /// These two put their nodes just before `served`, with its path and policy.
    std::vector<Value> encode(Value values, const Node& served) const;
    Value decode(std::span<const Value> components, const Node& served) const;

private:
    Value cast(Value value, DType dtype, const Node& served) const;

    Graph& graph_;
    Codecs& codecs_;
    Stored stored_;
    DType dtype_;
    std::optional<DType> plain_;
    std::vector<Component> components_;
};

}  // namespace Mln
