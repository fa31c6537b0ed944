// Recovers the modules of the original model from what exporters leave behind, so that policies can address them.
#pragma once

#include "frontend/onnx/file.hpp"

namespace Mln::Onnx {

class ModulePaths {
public:
    static constexpr const char* root = "model";

    explicit ModulePaths(const Body& graph);

    /// `enclosing` is the answer for a node that gives no hint.
    std::string of_node(const Operation& operation, const std::string& enclosing) const;
    /// `reader` is the answer for a weight whose name an exporter made up.
    static std::string of_weight(const std::string& name, const std::string& reader);

private:
    void collect(const Body& body);
    std::string traced_module(const std::string& node_name) const;

    std::set<std::string> scopes_;      ///< Each node's name up to its last slash, and with it.
    std::set<std::string> parameters_;  ///< The initializers with names like "fc.weight".
};

}  // namespace Mln::Onnx
