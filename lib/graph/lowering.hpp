// What an operator's lowering is written with. A lowering says what one element of each result is; loops, and the
// fusion of operators, come from composing those definitions.
#pragma once

#include "graph/node.hpp"
#include "loop/edit.hpp"

namespace Mln {

class KernelBuilder;

/// Gives the element at some subscripts. It may add statements, so call it once for each place that needs the element.
using ElementFunction = std::function<Expr(KernelBuilder&, const Shape& at)>;

/// A tensor whose elements are computed where they are asked for.
struct LazyTensor {
    DType dtype;
    Shape shape;
    ElementFunction element;
    bool is_view = false;           ///< An element is only a load or a literal, so reading it twice costs nothing.
    std::vector<std::string> axes;  ///< What to call the loops over it, if anything in particular.

    /// The element that numpy's broadcasting pairs with the subscripts of a larger tensor.
    Expr broadcast(KernelBuilder& kernel, const Shape& at) const;
};

class KernelBuilder {
public:
    explicit KernelBuilder(std::span<const Dimension> dimensions);

    /// The most that an expression of the dimensions can be.
    int64_t most(const Index& extent) const { return Ranges(kernel_.dimensions).upper_bound(extent).value(); }

    /// Adds an argument that the kernel reads.
    LazyTensor input(const std::string& name, DType dtype, Shape shape, Role role);
    /// Adds an argument, and the stage that fills it.
    void output(const std::string& name, const LazyTensor& tensor);
    /// Adds a stage that computes the whole tensor into a temporary, and gives a view of that.
    LazyTensor stage(const std::string& name, const LazyTensor& tensor);
    /// The tensor if it is a view, else a stage of it. For operands whose elements are read many times.
    LazyTensor view(const std::string& name, const LazyTensor& tensor);

    // These are for element functions. They add statements where the element is being computed.

    /// Combines term(subscripts) over the axes, under Add, Mul, Min or Max.
    Expr reduce(Op op, DType dtype, std::span<const Axis> axes, const std::function<Expr(const Shape&)>& term);
    /// Names a value, so that using it twice does not compute it twice.
    Expr let(const std::string& name, Expr value);
    /// Makes a subscript of a value. The kernel fails unless 0 <= value < limit.
    Index checked_index(const std::string& name, Expr value, Index limit);
    /// value() if `at` is inside `shape`, else `otherwise`.
    Expr inside(const Shape& at, const Shape& shape, const std::function<Expr()>& value, Expr otherwise);

    /// value() if every condition is at least 0, else otherwise(). What the other one needs does not run.
    Expr choose(Shape conditions, const std::function<Expr()>& value, const std::function<Expr()>& otherwise);

    // These are for lowerings that are written as statements.

    /// Loops over the axes around what `body` adds. An axis of extent 1 needs no loop.
    void loops(LoopKind kind, std::span<const Axis> axes, const std::function<void(const Shape&)>& body);
    /// Takes the statements that `body` adds.
    Block collect(const std::function<void()>& body);
    /// A private variable.
    Access scalar(const std::string& name, Expr initial);
    std::string fresh_name(const std::string& wish) { return names_.fresh(wish); }
    void add(Statement statement) { kernel_.body.push_back(std::move(statement)); }

    /// The kernel, with just the dimensions that it uses.
    Kernel finish();

private:
    /// `prefix` sets the names of a stage's loops apart from those of the output's.
    void fill(const std::string& buffer, const LazyTensor& tensor, const std::string& prefix);

    Kernel kernel_;
    NameSupply names_;
};

/// The buffer's elements.
LazyTensor view_of(const KernelBuffer& buffer);

/// What an operator's lowering is given. An operator that computes sees f16 and bf16 as f32, and is rounded after.
class Lowering {
public:
    const Node& node;
    std::vector<LazyTensor> operands;
    KernelBuilder& kernel;
    std::vector<const TensorType*> operand_types;  ///< As the graph has them, with their sparsityparam.

    const TensorType& type() const { return node.results.front(); }
    /// The node's only result.
    std::vector<LazyTensor> result(ElementFunction element, std::vector<std::string> axes = {}) const;
    /// The same, for a result whose elements are those of the first operand.
    std::vector<LazyTensor> rearranged(const std::function<Shape(const Shape&)>& source_of) const;
};

}  // namespace Mln
