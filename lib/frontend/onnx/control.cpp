// If, Loop and Scan.
#include <algorithm>
#include <utility>

#include "frontend/onnx/iteration.hpp"
#include "frontend/onnx/order.hpp"
#include "frontend/onnx/registry.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

Items import_if(const NodeCall& call) {
    std::optional<Items> layout;
    const auto arm = [&](const Body& body) {
        return [&call, &layout, &body] {
            const Items results = call.run(body, {}, [&](size_t i) { return call.wants_output(i); });
            if (results.size() != call.output_count())
                fail("it has {} outputs, but an arm gives {}", call.output_count(), results.size());
            if (layout && !same_structure(*layout, results))
                unsupported(
                    "its arms give sequences or optionals of different lengths, and which is taken is known "
                    "only when the model runs");
            layout = results;
            return flatten(results);
        };
    };
    const Tensor flag = as_flag(call.builder(), call.input(0));
    const Body &then_body = call.graph_attribute("then_branch"), &else_body = call.graph_attribute("else_branch");
    const std::optional<bool> known = known_flag(call.builder(), flag);
    call.expect_copies(then_body, known != false);
    call.expect_copies(else_body, known != true);
    const Tensors results = call.builder().branch(flag, arm(then_body), arm(else_body));
    return regroup(results, layout.value());
}

/// How many outputs of a body are left after `others`.
size_t scanned_count(const Body& body, size_t others) {
    if (body.outputs.size() < others) fail("its body gives {} values, but needs {}", body.outputs.size(), others);
    return body.outputs.size() - others;
}

/// Splits the carried and the scanned results of a body.
Step step_of(std::span<const Item> results, size_t carried) {
    const std::span<const Item> kept = results.first(carried), rest = results.subspan(carried);
    Step step{{}, {kept.begin(), kept.end()}, {rest.begin(), rest.end()}};
    for (Item& row : step.scanned)
        if (!row.is_absent()) row = row.tensor();
    return step;
}

/// A body may take the number of the run and the condition as vectors of one element.
Tensor as_declared(const Tensor& scalar, const Body& body, size_t input) {
    const bool is_vector = input < body.inputs.size() && body.inputs[input].shape && !body.inputs[input].shape->empty();
    return is_vector ? reshape(scalar, {1}) : scalar;
}

Iteration loop_of(const NodeCall& call) {
    const Body& body = call.graph_attribute("body");
    Iteration loop{call.optional(0), call.optional(1)};
    for (size_t position = 2; position < call.input_count(); ++position) loop.carried.push_back(call.item(position));
    loop.scanned_count = scanned_count(body, 1 + loop.carried.size());
    loop.body = [&call, &body](const Tensor& number, const Items& carried) {
        const Tensor truth = call.builder().literal(DType::Bool, {}, {int64_t{1}});
        Items inputs{as_declared(number, body, 0), as_declared(truth, body, 1)};
        inputs.insert(inputs.end(), carried.begin(), carried.end());
        const auto wanted = [&](size_t i) { return i <= carried.size() || call.wants_output(i - 1); };
        const Items results = call.run(body, inputs, wanted);
        Step step = step_of(std::span(results).subspan(1), carried.size());
        // The specification ignores this in a loop with only a trip count, but ONNX Runtime lets it end any loop.
        step.proceed = results[0].tensor();
        return step;
    };
    const bool repeats = body.inputs.size() > 1 && body.inputs[1].name == body.outputs[0].name;
    loop.condition = repeats ? Iteration::Condition::Repeated : Iteration::Condition::Computed;
    loop.expect_bodies = [&call, &body](int64_t count) { call.expect_copies(body, count); };
    return loop;
}

/// The carried values with which a loop's body does nothing but to append one tensor.
std::vector<size_t> only_appended_to(const Body& body, size_t carried) {
    std::map<std::string_view, int64_t> uses;
    std::set<std::pair<std::string_view, std::string_view>> appends;
    for (const DeclaredTensor& output : body.outputs) ++uses[output.name];
    for (const Operation& each : body.operations) {
        for (const std::string_view name : names_read_by(each)) ++uses[name];
        if (each.type == "SequenceInsert" && each.inputs.size() == 2 && each.outputs.size() == 1)
            appends.emplace(each.inputs[0], each.outputs[0]);
    }
    std::vector<size_t> positions;
    for (size_t i = 0; i < carried && i + 2 < body.inputs.size(); ++i) {
        const std::string_view before = body.inputs[i + 2].name, after = body.outputs[i + 1].name;
        if (uses[before] + uses[after] == 2 && appends.contains({before, after})) positions.push_back(i);
    }
    return positions;
}

/// Starts each run with those sequences empty, and treats what it appends as more scan outputs.
Items iterate_appending(Builder& builder, const Iteration& loop, const std::vector<size_t>& sequences) {
    Iteration scanning = loop;
    for (const size_t position : sequences) scanning.carried[position] = Item(Tensors{});
    scanning.scanned_count += sequences.size();
    scanning.body = [&](const Tensor& number, const Items& carried) {
        Step step = loop.body(number, carried);
        for (const size_t position : sequences)
            step.scanned.emplace_back(std::exchange(step.carried[position], Item(Tensors{})).sequence().at(0));
        return step;
    };
    Items results = iterate(builder, scanning);
    for (size_t next = loop.carried.size() + loop.scanned_count; const size_t position : sequences)
        results[position] = extended(loop.carried[position], results[next++].tensor());
    results.resize(loop.carried.size() + loop.scanned_count);
    return results;
}

Items import_loop(const NodeCall& call) {
    const Iteration loop = loop_of(call);
    try {
        return iterate(call.builder(), loop);
    } catch (const Unsupported&) {
        const std::vector<size_t> growing = only_appended_to(call.graph_attribute("body"), loop.carried.size());
        if (growing.empty()) throw;
        return iterate_appending(call.builder(), loop, growing);
    }
}

/// An entry for each of `count` tensors, which is 0 if the attribute is left out.
Integers one_for_each(const NodeCall& call, const std::string& attribute, size_t count) {
    const Integers entries = call.ints_attribute(attribute);
    if (!entries.empty() && entries.size() != count)
        fail("its attribute {} has {} entries for {} tensors", quote(attribute), entries.size(), count);
    return entries.empty() ? Integers(count, 0) : entries;
}

Tensor reversed(const Tensor& x, int64_t axis) {
    return emit(Opcode::ReverseV2, {x}, {{"axes", Shape{x.axis(axis)}}});
}

/// The extent that the tensors have along their axes.
Index common_length(const Tensors& tensors, const Integers& axes) {
    const Index& length = tensors[0].extent(axes[0]);
    for (size_t i = 1; i < tensors.size(); ++i)
        tensors[i].builder().require_equal(length, tensors[i].extent(axes[i]), "the lengths of its scan inputs");
    return length;
}

size_t state_count(const NodeCall& call, size_t inputs) {
    const int64_t scanned = call.int_attribute("num_scan_inputs");
    if (scanned < 1 || scanned > static_cast<int64_t>(inputs))
        fail("it cannot scan {} of its {} inputs", scanned, inputs);
    return inputs - scanned;
}

/// `inputs` are the states, and then a tensor for each of `axes`. The scan outputs grow along their first axis.
Items scan(const NodeCall& call, const Tensors& inputs, const Integers& axes, const Integers& backwards) {
    const Body& body = call.graph_attribute("body");
    const auto first_scanned = inputs.end() - std::ssize(axes);
    const Tensors sequences(first_scanned, inputs.end());
    const Tensor length = scalar_of(call.builder(), common_length(sequences, axes));
    Iteration loop{.count = length, .carried = {inputs.begin(), first_scanned}};
    loop.scanned_count = scanned_count(body, loop.carried.size());
    loop.body = [&](const Tensor& number, Items items) {
        for (size_t i = 0; i < sequences.size(); ++i)
            items.emplace_back(gather(sequences[i], backwards[i] != 0 ? length - 1.0 - number : number, axes[i]));
        const auto wanted = [&](size_t i) { return i < loop.carried.size() || call.wants_output(i); };
        return step_of(call.run(body, items, wanted), loop.carried.size());
    };
    loop.expect_bodies = [&](int64_t count) { call.expect_copies(body, count); };
    return iterate(call.builder(), loop);
}

Items import_scan(const NodeCall& call) {
    const size_t states = state_count(call, call.input_count()), sequences = call.input_count() - states;
    Items results = scan(call, call.inputs(), one_for_each(call, "scan_input_axes", sequences),
                         one_for_each(call, "scan_input_directions", sequences));
    const Integers axes = one_for_each(call, "scan_output_axes", results.size() - states);
    const Integers backwards = one_for_each(call, "scan_output_directions", axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
        Item& result = results[states + i];
        if (result.is_absent()) continue;
        result = move_axis(backwards[i] != 0 ? reversed(result.tensor(), 0) : result.tensor(), 0, axes[i]);
    }
    return results;
}

/// In opset 8, every input and output starts with an axis of independent scans.
Items import_batched_scan(const NodeCall& call) {
    if (call.optional(0)) unsupported("mlnc does not support sequence_lens");
    Tensors inputs;
    for (size_t position = 1; position < call.input_count(); ++position) inputs.push_back(call.input(position));
    const size_t sequences = inputs.size() - state_count(call, inputs.size());
    const Integers backwards = one_for_each(call, "directions", sequences);

    Iteration batch{.count = scalar_of(call.builder(), common_length(inputs, Integers(inputs.size(), 0))),
                    .scanned_count = call.graph_attribute("body").outputs.size()};
    batch.body = [&](const Tensor& number, const Items&) {
        Tensors rows = inputs;
        for (Tensor& row : rows) row = gather(row, number);
        return Step{.scanned = scan(call, rows, Integers(sequences, 0), backwards)};
    };
    return iterate(call.builder(), batch);
}

}  // namespace

ItemRules control_rules() {
    return {
        {"If", 1, import_if, "Arms must agree in rank, unless constants or shapes decide the condition."},
        {"Loop", 1, import_loop,
         "Scan outputs, and sequences that it appends to, need a trip count that follows from constants and "
         "dimensions. Other carried values may change shape only in a loop of at most 1024 known iterations, which is "
         "unrolled."},
        {"Scan", 8, import_batched_scan, "No sequence_lens."},
        {"Scan", 9, import_scan},
    };
}

}  // namespace Mln::Onnx
