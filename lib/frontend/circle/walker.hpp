// Imports subgraphs one operator at a time, and goes on after a fault so that one message can list them all.
#pragma once

#include "frontend/circle/rule.hpp"
#include "frontend/circle/variables.hpp"

namespace Mln::Circle {

class Walker {
public:
    Walker(const File& file, Builder& builder, const SuppliedOperators& supplied)
        : file_(file), builder_(builder), supplied_(supplied), variables_(builder) {}

    void import_signature(const Signature& signature, Boundary& boundary);
    const std::vector<Diagnostic>& faults() const { return faults_; }

    /// Throws Error if there is none of that index.
    const Subgraph& subgraph(int64_t index) const;
    /// Adds the subgraph's operators where the builder stands.
    Tensors call(const Subgraph& subgraph, const Tensors& arguments);
    const File& file() const { return file_; }
    Variables& variables() { return variables_; }

    Tensor constant(const TensorEntry& tensor);
    /// A constant that is made once for all the operators that ask for it by this key.
    Tensor shared(const std::string& key, const std::function<Tensor()>& make);

private:
    /// One run through a subgraph.
    struct Frame {
        const Subgraph& subgraph;
        std::map<int64_t, Tensor> values;
        std::set<int64_t> doubtful;  ///< The tensors that follow from an operator that was refused.
        bool in_doubt = false;       ///< Whether the present operator reads one.
    };

    std::optional<Tensors> walk(const Subgraph& subgraph, const Tensors& arguments);
    void visit(Frame& frame, const OperatorEntry& entry);
    void apply(Frame& frame, const OperatorEntry& entry);
    Tensor value(const Frame& frame, int64_t index);
    void stand_in(Frame& frame, const OperatorEntry& entry);
    void report(const Subgraph& subgraph, const OperatorEntry& entry, const Error& error);

    const File& file_;
    Builder& builder_;
    const SuppliedOperators& supplied_;
    Variables variables_;
    std::vector<const Frame*> callers_;
    std::map<std::string, Tensor> shared_;
    std::vector<Diagnostic> faults_;
    std::vector<std::string> shape_hints_;  ///< Notes for the first operator that is not valid.
    std::set<const OperatorEntry*> reported_;
    int64_t refusals_ = 0;  ///< Counts an operator each time that it is reached.
    int64_t visits_ = 0;
};

}  // namespace Mln::Circle
