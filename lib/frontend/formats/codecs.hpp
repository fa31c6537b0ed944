// The codecs that a manifest can name, built in or published by a package, and their nodes in a model's graph.
#pragma once

#include <memory>

#include "graph/graph.hpp"
#include "manifest/policy.hpp"

namespace Mln {

struct Plan;
struct CodecLayout;
class CodecProvider;

/// A tensor that a scheme's format is to hold. Its rows are its last axis; the other extents may be symbolic.
struct Stored {
    Scheme scheme;
    Shape shape;
    std::string what;      ///< For messages, as in `input "image"`.
    std::string key = {};  ///< Of a weight.
};

struct Component {
    std::string name;  ///< As in "codes" or "scales". A format of plain floats has only "values".
    TensorType type;   ///< The tensor's leading extents, and a last one of its own.
};

/// The names in a list such as "q4,int8".
std::vector<std::string> formats_in(std::string_view list);

/// Everything here throws Error, at the format's line in the manifest, if the format is unknown, if its codec is at
/// fault, or (but for `refusal`) if it cannot hold the tensor. For any scope but constant, holding needs a graph
/// encode.
class Codecs {
public:
    /// The plan must outlive it. A package is compiled only when one of its codecs is asked for.
    explicit Codecs(const Plan& plan);
    Codecs(const Codecs&) = delete;
    Codecs& operator=(const Codecs&) = delete;
    ~Codecs();

    /// The codec of a name: a built-in one, "export" or "package:export".
    CodecProvider& find(const Located<std::string>& format);

    /// Why the format cannot hold the tensor; nothing if it can.
    std::optional<std::string> refusal(const Stored& stored);
    /// Whether another format than its own can.
    bool holds(Stored stored, const std::string& format);
    /// Throws unless it can, and suggests formats that can.
    void require(const Stored& stored);
    std::vector<Component> components(const Stored& stored);

    /// These two insert nodes before `position`, which take their path, policy and origins from `served`.
    /// From f32 values to their components.
    std::vector<Value> encode(Graph& graph, NodeId position, const Stored& stored, Value values, const Node& served);
    /// From components to values of `dtype`.
    Value decode(Graph& graph, NodeId position, const Stored& stored, std::span<const Value> components,
                 const Node& served, DType dtype = DType::Float32);

    /// What the codec says about the tensor, whether it can hold it or not.
    const CodecLayout& layout(const Stored& stored, DType dtype = DType::Float32);
    /// A note that names the built-in formats that can hold all the tensors.
    std::string alternatives(std::span<const Stored> all);

private:
    const Plan& plan_;
    std::map<std::string, std::unique_ptr<CodecProvider>> providers_;
    std::map<std::string, std::unique_ptr<CodecLayout>> layouts_;
};

}  // namespace Mln
