// Imports the nodes of one body in order, and goes on past those that are at fault.
#pragma once

#include <unordered_map>

#include "frontend/onnx/call.hpp"
#include "frontend/onnx/faults.hpp"
#include "frontend/onnx/inlining.hpp"
#include "frontend/onnx/order.hpp"
#include "frontend/onnx/paths.hpp"

namespace Mln::Onnx {

/// What all the bodies of one model share.
struct Context {
    const File& file;
    Builder& builder;
    const SuppliedOperators& supplied;
    DataReader data;
    ModulePaths paths;
    std::map<std::string, Index> named_extents;  ///< What the names in the inputs' shapes came to stand for.
    std::map<const Data*, Item> initializers;    ///< Those that were used so far.
    std::map<std::string, Dimension> bounds;     ///< What the user says of the values in inner tensors.
    std::set<std::string> short_inputs;          ///< Those that one might freeze, unlike an image.
    NeededCache needed;
    InlinedSizes inlined{file, supplied, needed};
    Experience seen;
    InlinedSize visited;
    int64_t forecasts = 0;
    size_t name_bytes = 0;  ///< Of the nodes so far, each with the names of its callers.
};

class Walker {
public:
    /// For the model's own graph.
    explicit Walker(Context& context);

    /// Gives an item for each output. Throws one Error for all faults.
    Items run(const Items& inputs, const Wanted& wanted);

    // For the nodes of this body.

    Builder& builder() const { return context_.builder; }
    int64_t opset_of(const Operation& operation) const { return setting_.opsets->at(operation.domain); }
    Arguments arguments_of(const Operation& operation) const;
    bool needs(const std::string& value) const { return needed_->values.contains(value); }
    Item load(const Data& data, const std::string& name) const;
    Items run_subgraph(const Body& subgraph, const Items& inputs, const Wanted& wanted);
    void expect_copies(const Body& subgraph, int64_t count);

private:
    /// What a body takes from the node that it belongs to.
    struct Setting {
        const Opsets* opsets;
        std::string path;
        const Walker* outer = nullptr;           ///< Whose values it sees.
        std::vector<const Function*> functions;  ///< Those that it is inside of.
        Arguments arguments;                     ///< Of the innermost of them.
        std::string prefix;                      ///< Sets the names of one call of a function apart.
        int depth = 0;
    };

    Walker(Context& context, const Body& body, Setting setting);

    std::optional<Item> find(const std::string& name) const;
    void count(const Operation& operation);
    void visit(const Operation& operation);
    Items apply(const Operation& operation, const Items& inputs);
    Items call(const Function& function, const Operation& operation, Items inputs);
    void bind(const Operation& operation, Items outputs, const Item& lineage);
    Item bounded(const std::string& name, Item item) const;
    Unsupported with_remedy(const NeedsValue& error, const std::string& name, const Item& needed) const;
    void stand_in(const Operation& operation);
    std::optional<TensorType> hinted_type(const std::string& name) const;

    Context& context_;
    const Body& body_;
    Setting setting_;
    const Needed* needed_ = nullptr;
    std::unordered_map<std::string_view, std::optional<Item>> values_;  ///< Empty where a node was at fault.
    std::set<std::string_view> returned_;  ///< The names of its outputs, if the body is in a function.
    Faults faults_;
    Survey survey_;
};

}  // namespace Mln::Onnx
