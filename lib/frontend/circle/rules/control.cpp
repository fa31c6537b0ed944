// Operators that run other subgraphs, and resource variables.
#include <algorithm>
#include "frontend/circle/walker.hpp"

namespace Mln::Circle {
namespace {

/// Takes the variables through the regions of a branch or a loop, as values after the operator's own.
class Carrier {
public:
    Carrier(const Call& call, const Subgraph& first, const Subgraph& second)
        : variables_(call.walker.variables()),
          before_(variables_.values()),
          carries_(assigns(first) || assigns(second)) {}
    Carrier(const Carrier&) = delete;
    Carrier& operator=(const Carrier&) = delete;

    /// If the operator fails, its regions go, and no variable may be left with a value from there.
    ~Carrier() {
        if (!finished_) restore();
    }

    void restore() { variables_.set_values(before_); }

    Tensors load(Tensors own) const {
        if (carries_)
            for (const Tensor& value : variables_.values()) own.push_back(value);
        return own;
    }

    Tensors unload(const Tensors& all, size_t own_count) {
        const auto split = all.begin() + static_cast<ptrdiff_t>(own_count);
        if (carries_) variables_.set_values({split, all.end()});
        return {all.begin(), split};
    }

    Tensors finish(const Tensors& all, size_t own_count) {
        finished_ = true;
        return unload(all, own_count);
    }

private:
    /// Whether the subgraph, or one that it runs, might change a variable.
    static bool assigns(const Subgraph& subgraph) {
        static const std::set<std::string> names{"ASSIGN_VARIABLE", "CALL_ONCE", "IF", "WHILE", "STABLEHLO_COMPOSITE"};
        return std::ranges::any_of(subgraph.operators, [](auto& entry) { return names.contains(entry.name); }) ||
               std::ranges::any_of(subgraph.tensors, &TensorEntry::is_variable);
    }

    Variables& variables_;
    Tensors before_;
    bool carries_, finished_ = false;
};

void require_outputs(const Subgraph& subgraph, size_t count) {
    if (subgraph.outputs.size() != count)
        fail("a subgraph of it has {} outputs, not {}", subgraph.outputs.size(), count);
}

Tensors run_and_reset(const Call& call, const Subgraph& subgraph, const Tensors& arguments) {
    Tensors results = call.walker.call(subgraph, arguments);
    call.walker.variables().reset(subgraph);
    return results;
}

Tensors branch(const Call& call) {
    const auto [then_index, else_index] = call.options<int32_t, int32_t>();
    const Subgraph &then_arm = call.walker.subgraph(then_index), &else_arm = call.walker.subgraph(else_index);
    const Tensor condition = call.input(0);
    Tensors arguments = call.inputs();
    arguments.erase(arguments.begin());
    Carrier carrier(call, then_arm, else_arm);
    const auto arm = [&](const Subgraph& subgraph) {
        require_outputs(subgraph, call.entry.outputs.size());
        return [&] {
            carrier.restore();
            return carrier.load(run_and_reset(call, subgraph, arguments));
        };
    };
    return carrier.finish(call.builder.branch(condition, arm(then_arm), arm(else_arm)), call.entry.outputs.size());
}

/// A value that a loop cuts up at its counter and joins again has its old shape, though only a run can show that.
Tensor settled(const Tensor& next, const Tensor& old) {
    if (next.rank() != old.rank()) return next;
    Shape shape = next.shape();
    for (int64_t axis = 0; axis < next.rank(); ++axis)
        if (depends_on_data(shape[axis], next.builder().graph().dimensions())) shape[axis] = old.extent(axis);
    return reshape(next, shape);
}

Tensors loop(const Call& call) {
    const auto [test_index, body_index] = call.options<int32_t, int32_t>();
    const Subgraph &test = call.walker.subgraph(test_index), &body = call.walker.subgraph(body_index);
    const Tensors first = call.inputs();
    require_outputs(test, 1);
    require_outputs(body, first.size());

    // What the body passes on untouched is not carried, so that weights, sizes and handles stay known.
    const auto changes = [&](size_t i) { return i >= body.inputs.size() || body.outputs[i] != body.inputs[i]; };
    const auto changing = [&](const Tensors& all) {
        Tensors some;
        for (size_t i = 0; i < all.size(); ++i)
            if (changes(i)) some.push_back(settled(all[i], first[i]));
        return some;
    };
    const auto complete = [&](const Tensors& some) {
        Tensors all = first;
        for (size_t i = 0, next = 0; i < all.size(); ++i)
            if (changes(i)) all[i] = some[next++];
        return all;
    };

    Carrier carrier(call, test, body);
    const Tensors own = changing(first);
    const auto run = [&](const Subgraph& subgraph, const Tensors& carried) {
        return call.walker.call(subgraph, complete(carrier.unload(carried, own.size())));
    };
    const auto goes_on = [&](const Tensors& carried) {
        const Tensor verdict = run(test, carried)[0];
        const Tensors after = carrier.load({carried.begin(), carried.begin() + std::ssize(own)});
        if (!std::ranges::equal(carried, after, {}, &Tensor::value, &Tensor::value))
            unsupported("its condition changes a variable");
        return verdict;
    };
    const auto step = [&](const Tensors& carried) { return carrier.load(changing(run(body, carried))); };
    const Tensors last = carrier.finish(call.builder.repeat(carrier.load(own), goes_on, step), own.size());
    call.walker.variables().reset(body);
    return complete(last);
}

Importer with_regions(Tensors (*rule)(const Call&)) {
    return [rule](const Call& call) { return call.walker.variables().around_regions([&] { return rule(call); }); };
}

Outputs composite(const Call& call) {
    return run_and_reset(call, call.walker.subgraph(call.table.scalar<int32_t>(1)), call.inputs());
}

Outputs call_once(const Call& call) {
    const auto [index] = call.options<int32_t>();
    const Subgraph& subgraph = call.walker.subgraph(index);
    call.walker.variables().once(fmt::format("subgraph_{}_has_run", index), [&] { call.walker.call(subgraph, {}); });
    return Tensors{};
}

Outputs variable_handle(const Call& call) {
    const std::string container = call.table.text(0), name = call.table.text(1);
    return call.walker.variables().handle(container.empty() ? name : container + "/" + name);
}

Outputs read_variable(const Call& call) {
    Variables& variables = call.walker.variables();
    return variables.read(variables.name_of(call.input(0)),
                          {call.output_dtype(), as_shape(call.declared_output().shape)});
}

Outputs assign_variable(const Call& call) {
    Variables& variables = call.walker.variables();
    variables.assign(variables.name_of(call.input(0)), call.input(1));
    return Tensors{};
}

}  // namespace

Rules control_rules() {
    return {
        {"IF", with_regions(branch), 92},
        {"WHILE", with_regions(loop), 93, "the values that it carries keep their shapes"},
        {"STABLEHLO_COMPOSITE", composite, second_union + 21},
        {"CALL_ONCE", call_once, 103},
        {"VAR_HANDLE", variable_handle, 111},
        {"READ_VARIABLE", read_variable},
        {"ASSIGN_VARIABLE", assign_variable, 0, "a variable keeps its type and size"},
    };
}

}  // namespace Mln::Circle
