// An ONNX file as plain structures, so that only file.cpp needs protobuf's headers.
#pragma once

#include "frontend/import/importer.hpp"
#include "frontend/onnx/data.hpp"

namespace Mln::Onnx {

using namespace Import;

struct Body;

/// Inside a function, stands for an attribute of the node that calls it.
struct Reference {
    std::string name;
};

/// Empty for the kinds that no operator takes as data, such as types.
using AttributeValue = std::variant<std::monostate, int64_t, double, std::string, Integers, std::vector<double>,
                                    std::vector<std::string>, Data, std::shared_ptr<const Body>, Reference>;
using AttributeValues = std::map<std::string, AttributeValue>;

/// A node. An input or output that is left out has an empty name.
struct Operation {
    std::string name;    ///< That of its first output, if the file gives it none.
    std::string type;    ///< As Rule::name spells it.
    std::string domain;  ///< Empty for ONNX's own.
    std::string overload;
    std::vector<std::string> inputs, outputs;
    std::set<std::string> captures;  ///< What its subgraphs use from outside.
    AttributeValues attributes;
    std::string exported_scopes;  ///< The list of modules that PyTorch's dynamo exporter leaves, as Python prints it.
};

/// A graph, a subgraph, or what a function does.
struct Body {
    std::vector<Operation> operations;
    std::vector<DeclaredTensor> inputs;  ///< Without those that have an initializer.
    std::vector<DeclaredTensor> outputs;
    std::map<std::string, Data> initializers;
    std::map<std::string, DeclaredTensor> hints;  ///< What the file says of other values.
};

/// Versions by domain.
using Opsets = std::map<std::string, int64_t>;

struct Function {
    Body body;
    Opsets opsets;  ///< With the model's, for domains that it does not import itself.
    AttributeValues defaults;
};

struct File {
    std::string producer;
    Opsets opsets;
    Body graph;
    std::map<std::pair<std::string, std::string>, Function> functions;  ///< By type and overload.
    std::vector<Data> external;                                         ///< Every tensor whose bytes are elsewhere.

    /// Null if the node calls none.
    const Function* function_of(const Operation& operation) const;
};

/// Throws Error if the file is truncated, damaged or no model. External data is not looked at.
File read_onnx(const Path& path);

std::vector<const Body*> subgraphs_of(const Operation& operation);

}  // namespace Mln::Onnx
