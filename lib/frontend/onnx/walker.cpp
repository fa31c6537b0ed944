#include "frontend/onnx/walker.hpp"

#include <algorithm>
#include <utility>

#include "frontend/custom/supplied.hpp"
#include "frontend/import/estimate.hpp"
#include "frontend/import/input_shapes.hpp"
#include "frontend/onnx/custom.hpp"
#include "frontend/onnx/registry.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln::Onnx {
namespace {

constexpr size_t most_named_inputs = 4;
/// Nodes read and nodes made: a small part of a second's work. A model with fewer is never judged by a forecast.
constexpr int64_t nodes_between_forecasts = 1 << 15;
constexpr std::string_view too_large = "the model is too large once functions are inlined and loops unrolled";

/// Adds what `from` follows from to `lineage`.
void inherit(Item& lineage, const Item& from) {
    lineage.is_guess |= from.is_guess;
    for (const std::string& input : from.inputs)
        if (lineage.inputs.size() < most_named_inputs) lineage.inputs.insert(input);
}

void check_size(const Tensor& tensor) {
    const Ranges& ranges = tensor.builder().ranges();
    if (std::ranges::any_of(tensor.shape(), [&](const Index& extent) { return ranges.proves_at_most(extent, -1); }))
        fail("its result would have the shape {}", text_of(tensor.shape()));
    bytes_of(tensor.dtype(), tensor.shape());  // Throws if it overflows.
}

void keep_lowest(auto& counts, const auto* key, int64_t count) {
    int64_t& lowest = counts.try_emplace(key, count).first->second;
    lowest = std::min(lowest, count);
}

/// Refuses a model that passes a limit if its functions, branches and loops go on as they have so far.
void forecast(Context& context) {
    const InlinedSize whole = InlinedSizes(context.file, context.supplied, context.needed, context.seen).of_model();
    Limits::nodes.check_total(whole.nodes, too_large);
    Limits::imported_values.check_total(whole.values, too_large);
    Limits::imported_nodes.check_total(whole.made, too_large);
    Limits::dimensions.check_total(whole.loops, too_large);
}

}  // namespace

Walker::Walker(Context& context) : Walker(context, context.file.graph, {&context.file.opsets, ModulePaths::root}) {}

Walker::Walker(Context& context, const Body& body, Setting setting)
    : context_(context),
      body_(body),
      setting_(std::move(setting)),
      faults_(*setting_.opsets),
      survey_(context.file, context.supplied) {
    if (setting_.prefix.empty()) return;
    for (const DeclaredTensor& output : body_.outputs) returned_.insert(output.name);
}

Items Walker::run(const Items& inputs, const Wanted& wanted) {
    Limits::call_nesting.check_total(setting_.depth, "the functions and subgraphs of the model nest too deeply");
    if (inputs.size() != body_.inputs.size())
        fail("its body takes {} inputs, but is given {}", body_.inputs.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) values_[body_.inputs[i].name] = bounded(body_.inputs[i].name, inputs[i]);

    Positions outputs = all_outputs_of(body_);
    std::erase_if(outputs, std::not_fn(std::cref(wanted)));
    needed_ = &context_.needed.of(body_, outputs);
    values_.reserve(needed_->values.size());
    for (const Operation* operation : needed_->operations) {
        count(*operation);
        const int64_t unclaimed = builder().nodes_made() - context_.visited.made;
        try {
            visit(*operation);
        } catch (const Exhausted&) {
            throw;
        } catch (const Error& error) {
            faults_.add(*operation, error);
        }
        stand_in(*operation);
        // The nodes of its bodies have claimed theirs by now.
        const int64_t made = builder().nodes_made() - context_.visited.made - unclaimed;
        context_.visited.made += made;
        if (setting_.depth > 0) keep_lowest(context_.seen.made, operation, made);
    }
    faults_.raise();

    builder().source = {.path = setting_.path};
    Items results(body_.outputs.size());
    for (const size_t position : outputs) results[position] = find(body_.outputs[position].name).value();
    return results;
}

Arguments Walker::arguments_of(const Operation& operation) const {
    Arguments arguments;
    for (const auto& [name, value] : operation.attributes) {
        const auto* reference = std::get_if<Reference>(&value);
        if (!reference)
            arguments[name] = &value;
        else if (const auto given = setting_.arguments.find(reference->name); given != setting_.arguments.end())
            arguments[name] = given->second;
    }
    return arguments;
}

Item Walker::load(const Data& data, const std::string& name) const {
    const std::string& reader = builder().source.path;
    const std::string path = setting_.functions.empty() ? ModulePaths::of_weight(name, reader) : reader;
    Item item = builder().stored(setting_.prefix + name, context_.data.read(data), path);
    if (const ElementType& type = element_type(data.type); !type.is_plain()) item.widened_from = &type;
    return item;
}

Items Walker::run_subgraph(const Body& subgraph, const Items& inputs, const Wanted& wanted) {
    const Source owner = builder().source;
    Setting inner = setting_;
    inner.path = owner.path;
    inner.outer = this;
    ++inner.depth;
    Items results = Walker(context_, subgraph, std::move(inner)).run(inputs, wanted);
    builder().source = owner;
    return results;
}

void Walker::expect_copies(const Body& subgraph, int64_t count) {
    keep_lowest(context_.seen.copies, &subgraph, count);
}

/// Nothing if a node at fault should have given it.
std::optional<Item> Walker::find(const std::string& name) const {
    if (const auto value = values_.find(name); value != values_.end()) return value->second;
    if (const auto initializer = body_.initializers.find(name); initializer != body_.initializers.end()) {
        Item& item = context_.initializers[&initializer->second];
        // Its node is gone if it was first used in a region that was then given up.
        if (item.is_absent() || !builder().graph().find(item.tensor().value().node))
            item = load(initializer->second, name);
        return item;
    }
    if (!setting_.outer) fail("nothing defines the value {}", quote(name));
    return setting_.outer->find(name);
}

/// Looks ahead, so that a model is refused before the work.
void Walker::count(const Operation& operation) {
    const InlinedSize ahead = context_.inlined.inside(operation, *needed_);
    context_.visited.values += std::ssize(operation.inputs) + std::ssize(operation.outputs);
    context_.name_bytes += setting_.prefix.size() + operation.name.size();
    Limits::nodes.check_total(++context_.visited.nodes + ahead.nodes, too_large);
    Limits::imported_values.check_total(context_.visited.values + ahead.values, too_large);
    Limits::header_bytes.check_total(context_.name_bytes, "the names of the model's nodes are too long");

    const int64_t due = (context_.visited.nodes + builder().nodes_made()) / nodes_between_forecasts;
    if (std::exchange(context_.forecasts, due) < due && !context_.seen.made.empty()) forecast(context_);
}

void Walker::visit(const Operation& operation) {
    // A provider goes before the model's functions and mlnc's rules, so that it can stand in where those fall short.
    const bool is_supplied = context_.supplied.contains(operation.type);
    const Function* function = is_supplied ? nullptr : context_.file.function_of(operation);
    if (!function && !is_supplied) rule_for(operation, *setting_.opsets);
    const bool in_function = !setting_.functions.empty();
    builder().source = {setting_.prefix + operation.name,
                        in_function ? setting_.path : context_.paths.of_node(operation, setting_.path)};

    Item lineage;
    Items inputs;
    const auto read = [&](const std::string& name) {
        Item item = name.empty() ? Item() : find(name).value_or(Item());
        inherit(lineage, item);
        return item;
    };
    const auto is_lost = [&](std::string_view name) { return values_.contains(name) && !values_.at(name); };
    const bool is_complete = std::ranges::none_of(names_read_by(operation), is_lost);
    std::ranges::transform(operation.inputs, std::back_inserter(inputs), read);
    for (const std::string& name : operation.captures)
        if (values_.contains(name)) read(name);
    if (!is_complete || (lineage.is_guess && (function || !subgraphs_of(operation).empty())))
        return survey_.check(operation, *setting_.opsets);

    // A guess may be wrong, so it is no ground for calling a node invalid.
    try {
        bind(operation, function ? call(*function, operation, inputs) : apply(operation, inputs), lineage);
    } catch (const NeedsValue& error) {
        if (!inputs.at(error.position).is_guess)
            throw with_remedy(error, operation.inputs[error.position], inputs[error.position]);
    } catch (const Unsupported&) {
        throw;
    } catch (const Exhausted&) {
        throw;
    } catch (const Error&) {
        if (!lineage.is_guess) throw;
    }
}

Items Walker::apply(const Operation& operation, const Items& inputs) {
    if (context_.supplied.contains(operation.type))
        return import_supplied(context_, operation, arguments_of(operation), inputs);
    const NodeCall call(*this, operation, inputs);
    Items outputs = rule_for(operation, *setting_.opsets).import(call);
    call.check_all_asked();
    follow_widened(operation.type, inputs, outputs);
    return outputs;
}

Items Walker::call(const Function& function, const Operation& operation, Items inputs) {
    if (std::ranges::count(setting_.functions, &function) > 0) fail("the function calls itself");
    if (operation.outputs.size() > function.body.outputs.size())
        fail("it has {} outputs, but its function only {}", operation.outputs.size(), function.body.outputs.size());
    Setting inner{.opsets = &function.opsets,
                  .path = builder().source.path,
                  .functions = setting_.functions,
                  .arguments = arguments_of(operation),
                  .prefix = builder().source.name + "/",
                  .depth = setting_.depth + 1};
    inner.functions.push_back(&function);
    for (const auto& [name, value] : function.defaults) inner.arguments.try_emplace(name, &value);
    inputs.resize(std::max(inputs.size(), function.body.inputs.size()));

    const auto wanted = [&](size_t i) { return i < operation.outputs.size() && needs(operation.outputs[i]); };
    return Walker(context_, function.body, std::move(inner)).run(inputs, wanted);
}

void Walker::bind(const Operation& operation, Items outputs, const Item& lineage) {
    for (size_t position = 0; position < operation.outputs.size(); ++position) {
        const std::string& name = operation.outputs[position];
        if (!needs(name)) continue;
        if (position >= outputs.size()) unsupported("mlnc does not give its output {}", position);
        Item& output = outputs[position];
        output = bounded(name, std::move(output));
        inherit(output, lineage);
        if (output.is_tensor()) {
            check_size(output.tensor());
            if (builder().ignores_data(output.tensor())) output.inputs.clear();
            // What a function returns gets the caller's name for it.
            if (!returned_.contains(name)) builder().name(output.tensor(), setting_.prefix + name);
        }
        values_[name] = std::move(output);
    }
}

Item Walker::bounded(const std::string& name, Item item) const {
    const auto bound = context_.bounds.find(name);
    if (bound == context_.bounds.end() || !setting_.functions.empty()) return item;
    if (!item.is_tensor() || !may_hold_extents(item.tensor()))
        fail("--dim cannot bound the tensor {}, which is not a short list of integers", quote(name));
    return found_within(item.tensor(), bound->second.min, bound->second.max);
}

Unsupported Walker::with_remedy(const NeedsValue& error, const std::string& name, const Item& needed) const {
    Diagnostic diagnostic = error.diagnostics().front();
    const auto is_short = [&](const std::string& input) { return context_.short_inputs.contains(input); };
    if (std::ranges::all_of(needed.inputs, is_short))
        for (const std::string& input : needed.inputs)
            diagnostic.notes.push_back(fmt::format("it depends on the input {}, which --value {} would freeze",
                                                   quote(input), shell_word(input + "=...")));
    if (dynamic_cast<const NeedsBound*>(&error) && setting_.functions.empty() && may_hold_extents(needed.tensor()))
        diagnostic.notes.push_back("to allow any value up to a bound, add --dim " + shell_word(name + "=..MAX"));
    return Unsupported(std::move(diagnostic));
}

/// Gives the outputs that a node did not deliver the types that the file claims, so that their readers can be checked.
void Walker::stand_in(const Operation& operation) {
    for (const std::string& name : operation.outputs) {
        if (!needs(name) || !values_.try_emplace(name).second) continue;
        const std::optional<TensorType> type = hinted_type(name);
        if (!type) continue;
        values_[name].emplace(builder().input(name, *type)).is_guess = true;
    }
}

std::optional<TensorType> Walker::hinted_type(const std::string& name) const {
    const auto hint = body_.hints.find(name);
    if (hint == body_.hints.end() || !hint->second.dtype || !hint->second.shape) return std::nullopt;
    TensorType type{*hint->second.dtype};
    // Such a tensor is likely to be a shape, whose elements its readers would need.
    if (type.dtype == DType::Int64 && hint->second.shape->size() <= 1) return std::nullopt;
    for (const DeclaredExtent& extent : *hint->second.shape) {
        const auto named = context_.named_extents.find(extent.name);
        if (!extent.size && named == context_.named_extents.end()) return std::nullopt;
        type.shape.push_back(extent.size ? *extent.size : named->second);
    }
    return type;
}

}  // namespace Mln::Onnx
