// Long short-term memory, in one direction or both. recurrence.hpp gives the layouts.
//
// The gates are stacked as input, forget, cell, output. `derived_gate` = "input" (TFLite's CIFG) or "forget" (ONNX's
// input_forget) makes that gate 1 minus the other, and leaves it out of every stack. The three activations are those of
// the gates, of the cell's candidate, and of the cell on its way out. After the input, each direction has the operands
//
//   weights [gates * cells, features], recurrent weights [gates * cells, size], bias [gates * cells],
//   hidden state [batch, size], cell state [batch, cells],
//   if `peepholes`:   [(gates - 1) * cells], for all gates but the cell's
//   if `projection`:  weights [size, cells], bias [size]; without it, size = cells
//   if `layer_norm`:  scales [gates * cells]; the bias is then added after the norm
//
// and last come the sequences' lengths, if `lengths`. The results are the outputs of each direction (side by side in
// one, if `merge_outputs`), and then the hidden and the cell state of each. The second direction runs against the
// first.
#include <algorithm>

#include "ops/recurrence.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// TFLite's.
constexpr double norm_epsilon = 1e-8;

enum class Gate { Input, Forget, Cell, Output };

bool flag(const Node& node, const std::string& name) {
    return node.integer(name) != 0;
}

std::optional<Gate> derived_gate(const Node& node) {
    const std::string& name = node.text("derived_gate");
    if (name == "none") return std::nullopt;
    if (name != "input" && name != "forget") fail("its derived_gate is {}, not none, input or forget", quote(name));
    return name == "input" ? Gate::Input : Gate::Forget;
}

int direction_count(const Node& node) {
    return node.opcode == Opcode::BidirectionalSequenceLstm ? 2 : 1;
}

bool merges(const Node& node) {
    return direction_count(node) == 2 && flag(node, "merge_outputs");
}

/// Gives the types of the two states.
Types check_direction(const Node& node, RecurrentChecker& operands) {
    const Index size = operands.size_ahead(3, "hidden state"), cells = operands.size_ahead(4, "cell state");
    const Index rows = (derived_gate(node) ? 3 : 4) * cells;
    operands.take("weights", {rows, operands.features()});
    operands.take("recurrent weights", {rows, size});
    operands.take("bias", {rows});
    operands.take("hidden state", {operands.batch(), flag(node, "projection") ? size : cells});
    operands.take("cell state", {operands.batch(), cells});
    if (flag(node, "peepholes")) operands.take("peepholes", {rows - cells});
    if (flag(node, "projection")) {
        operands.take("projection weights", {size, cells});
        operands.take("projection bias", {size});
    }
    if (flag(node, "layer_norm")) operands.take("layer norm scales", {rows});
    return {operands.state(size), operands.state(cells)};
}

Types infer_lstm(Inference& inference) {
    const Node& node = inference.node;
    RecurrentChecker operands(inference, 3);
    Types results, states;
    for (int direction = 0; direction < direction_count(node); ++direction) {
        const Types own = check_direction(node, operands);
        results.push_back(operands.sequence(own[0].shape[1]));
        states.insert(states.end(), own.begin(), own.end());
    }
    if (flag(node, "lengths")) operands.take_lengths();
    if (!operands.done()) fail("it has more operands than its attributes call for");
    if (merges(node)) results = {operands.sequence(results[0].shape[2] + results[1].shape[2])};
    results.insert(results.end(), states.begin(), states.end());
    return results;
}

struct Parameters {
    LazyTensor weights, recurrent_weights, bias, hidden, cell;
    std::optional<LazyTensor> peepholes, projection, projection_bias, scales;
};

Parameters take_parameters(const Node& node, std::vector<LazyTensor>::const_iterator& next) {
    const auto take_if = [&](const std::string& name) {
        return flag(node, name) ? std::optional(*next++) : std::nullopt;
    };
    return {*next++,
            *next++,
            *next++,
            *next++,
            *next++,
            take_if("peepholes"),
            take_if("projection"),
            take_if("projection"),
            take_if("layer_norm")};
}

/// Each row with a mean of 0 and a variance of 1.
LazyTensor normalized(KernelBuilder& kernel, const LazyTensor& rows) {
    const Expr count = cast(rows.dtype, index_value(rows.shape[1]));
    const auto mean_of = [&](const std::string& name, const ElementFunction& term) {
        const LazyTensor sums = kernel.stage(name, along(kernel, Op::Add, rows, 1, term));
        return [=](KernelBuilder& builder, const Shape& at) { return sums.broadcast(builder, at) / count; };
    };
    const auto centred = [rows, mean = mean_of("total", rows.element)](KernelBuilder& builder, const Shape& at) {
        return builder.let("centred", rows.element(builder, at) - mean(builder, at));
    };
    const auto variance = mean_of("squares", [=](KernelBuilder& builder, const Shape& at) {
        const Expr distance = centred(builder, at);
        return distance * distance;
    });
    return {rows.dtype, rows.shape, [=](KernelBuilder& builder, const Shape& at) {
                const Expr spread = compute(Op::Sqrt, {variance(builder, at) + constant(count.dtype, norm_epsilon)});
                return centred(builder, at) / spread;
            }};
}

class Direction {
public:
    Direction(Lowering& lowering, Parameters given, bool reverse)
        : kernel_(lowering.kernel),
          node_(lowering.node),
          given_(std::move(given)),
          recurrence_(lowering, flag(node_, "lengths") ? std::optional(lowering.operands.back()) : std::nullopt,
                      reverse),
          hidden_(kernel_, "hidden", given_.hidden),
          cell_(kernel_, "cell", given_.cell) {}

    /// Gives the outputs and the two states.
    std::vector<LazyTensor> run() {
        const auto bias = [&](KernelBuilder& kernel, const Shape& at) { return given_.bias.broadcast(kernel, at); };
        recurrence_.weigh_input(given_.weights, given_.scales ? ElementFunction() : bias);
        const LazyTensor outputs = recurrence_.walk(hidden_, [&] { step(); });
        return {outputs, hidden_.view(), cell_.view()};
    }

private:
    using Formula = std::function<Expr(const Shape&)>;

    void step() {
        const LazyTensor sums = products(kernel_, "sums", hidden_.view(), given_.recurrent_weights,
                                         [&](KernelBuilder&, const Shape& at) { return recurrence_.input_share(at); });
        update_cell(sums);
        // This gate's peephole sees the new cell.
        const Formula output = gate(sums, Gate::Output);
        const auto emitted = [&](const Shape& at) {
            const Expr opening = output(at);
            return opening * recurrence_.activate(2, cell_.get(at));
        };
        recurrence_.update(hidden_, given_.projection ? projected(emitted) : emitted);
    }

    void update_cell(const LazyTensor& sums) {
        const std::optional<Gate> derived = derived_gate(node_);
        const Formula first = gate(sums, derived == Gate::Input ? Gate::Forget : Gate::Input);
        const Formula second = derived ? Formula() : gate(sums, Gate::Forget), candidate = gate(sums, Gate::Cell);
        recurrence_.update(cell_, [&](const Shape& at) {
            Expr input = kernel_.let("opening", first(at));
            Expr forget = derived ? constant(sums.dtype, 1.0) - input : second(at);
            if (derived == Gate::Input) std::swap(input, forget);
            return clipped(forget * cell_.get(at) + input * candidate(at), node_.real("cell_clip"));
        });
    }

    /// A gate's activated value. It may add stages.
    Formula gate(const LazyTensor& sums, Gate which) {
        const std::optional<Gate> derived = derived_gate(node_);
        const Index& cells = cell_.shape()[1];
        const Index first = (static_cast<int>(which) - (derived && *derived < which ? 1 : 0)) * cells;
        const auto before_norm = [=, this](KernelBuilder& kernel, const Shape& at) {
            Expr sum = sums.element(kernel, {at[0], first + at[1]});
            if (!given_.peepholes || which == Gate::Cell) return sum;
            const Index peephole = (which == Gate::Output ? first - cells : first) + at[1];
            return sum + given_.peepholes->element(kernel, {peephole}) * cell_.get(at);
        };
        LazyTensor entering{sums.dtype, cell_.shape(), before_norm};
        if (given_.scales) entering = normalized(kernel_, entering);
        return [=, this](const Shape& at) {
            Expr value = entering.element(kernel_, at);
            if (const Shape row{first + at[1]}; given_.scales)
                value = value * given_.scales->element(kernel_, row) + given_.bias.element(kernel_, row);
            return recurrence_.gate(which == Gate::Cell ? 1 : 0, value);
        };
    }

    Formula projected(const Formula& emitted) {
        const Array wide(kernel_, "emitted", given_.cell.dtype, cell_.shape());
        wide.assign(emitted);
        const LazyTensor narrow = products(kernel_, "projected", wide.view(), given_.projection.value(), {});
        return [=, this](const Shape& at) {
            const Expr sum = narrow.element(kernel_, at) + given_.projection_bias.value().broadcast(kernel_, at);
            return clipped(sum, node_.real("projection_clip"));
        };
    }

    KernelBuilder& kernel_;
    const Node& node_;
    Parameters given_;
    Recurrence recurrence_;
    Array hidden_, cell_;
};

LazyTensor side_by_side(const LazyTensor& left, const LazyTensor& right) {
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        const Index beyond = at[2] - left.shape[2];
        return guard({beyond}, right.element(kernel, with(at, 2, beyond)), left.element(kernel, at));
    };
    return {left.dtype, with(left.shape, 2, left.shape[2] + right.shape[2]), element};
}

std::vector<LazyTensor> lower_lstm(Lowering& lowering) {
    const Node& node = lowering.node;
    for (LazyTensor& operand : lowering.operands) operand = lowering.kernel.view("operand", operand);
    auto next = lowering.operands.cbegin() + 1;
    std::vector<LazyTensor> results, states;
    for (int direction = 0; direction < direction_count(node); ++direction) {
        const bool reverse = flag(node, "reverse") != (direction == 1);
        const std::vector<LazyTensor> own = Direction(lowering, take_parameters(node, next), reverse).run();
        results.push_back(own[0]);
        states.insert(states.end(), own.begin() + 1, own.end());
    }
    if (merges(node)) results = {side_by_side(results[0], results[1])};
    results.insert(results.end(), states.begin(), states.end());
    return results;
}

}  // namespace

Family lstm_operators() {
    const std::vector<OperandSpec> operands{{"input"},
                                            {"weights"},
                                            {"recurrent_weights"},
                                            {"bias"},
                                            {"hidden_state"},
                                            {"cell_state"},
                                            {"further", OperandSpec::Count::Any}};
    const std::vector<AttributeSpec> one_way = recurrent_attributes("sigmoid tanh tanh", {{"derived_gate", "none"},
                                                                                          {"peepholes", int64_t{0}},
                                                                                          {"projection", int64_t{0}},
                                                                                          {"layer_norm", int64_t{0}},
                                                                                          {"lengths", int64_t{0}},
                                                                                          {"cell_clip", 0.0},
                                                                                          {"projection_clip", 0.0}});
    std::vector<AttributeSpec> both_ways = one_way;
    both_ways.push_back({"merge_outputs", int64_t{0}});
    return {{Opcode::UnidirectionalSequenceLstm, Category::Sequential, operands, one_way, infer_lstm, lower_lstm},
            {Opcode::BidirectionalSequenceLstm, Category::Sequential, operands, both_ways, infer_lstm, lower_lstm}};
}

}  // namespace Mln
