#include "transform/step.hpp"

#include <algorithm>

#include "support/lexer.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

std::string text_of(const Parameter& parameter) {
    return std::visit(
        Overloaded{
            [](const std::string& text) { return quote(text); },
            [](const std::vector<int64_t>& list) { return Mln::text_of(Shape(list.begin(), list.end())); },
            [](auto scalar) { return fmt::format("{}", scalar); },
        },
        parameter);
}

template <typename T>
bool assign(T& field, const Parameter& value) {
    if (const T* typed = std::get_if<T>(&value)) field = *typed;
    return std::holds_alternative<T>(value);
}

bool assign(Index& field, const Parameter& value) {
    if (const auto* number = std::get_if<int64_t>(&value))
        field = *number;
    else if (const auto* text = std::get_if<std::string>(&value))
        field = parse_index(*text);
    else
        return false;
    return true;
}

}  // namespace

std::string text_of(const Step& step) {
    const std::string targets =
        join_as(step.subgraph, [](const Element& each) { return fmt::format("{} #{}", each.type, each.id); });
    const std::string parameters =
        join_as(step.parameters, [](const auto& each) { return each.first + " = " + text_of(each.second); });
    return fmt::format("{}({}{}{})", step.type, targets, parameters.empty() ? "" : "; ", parameters);
}

void Arguments::target(ElementId& field) {
    targets_.push_back(&field);
}

template <typename T>
void Arguments::parameter(std::string name, T& field) {
    parameters_.emplace(std::move(name), &field);
}

template void Arguments::parameter(std::string, bool&);
template void Arguments::parameter(std::string, int64_t&);
template void Arguments::parameter(std::string, std::string&);
template void Arguments::parameter(std::string, std::vector<int64_t>&);
template void Arguments::parameter(std::string, Index&);

void Arguments::optional(std::string name, int64_t& field) {
    optional_.push_back(name);
    parameter(std::move(name), field);
}

Step Arguments::write(std::string_view type) const {
    Step step{std::string(type)};
    for (const ElementId* target : targets_) step.subgraph.push_back({*target});
    for (const auto& [name, field] : parameters_) {
        step.parameters[name] = std::visit(Overloaded{
                                               [](Index* index) { return Parameter(index->text()); },
                                               [](auto* plain) { return Parameter(*plain); },
                                           },
                                           field);
    }
    for (const std::string& name : optional_)
        if (std::get<int64_t>(step.parameters.at(name)) == 0) step.parameters.erase(name);
    return step;
}

void Arguments::read(const Step& step) const {
    if (step.subgraph.size() != targets_.size())
        fail("{} takes {} element(s) in its subgraph, not {}", step.type, targets_.size(), step.subgraph.size());
    for (size_t i = 0; i < targets_.size(); ++i) *targets_[i] = step.subgraph[i].id;

    std::vector<std::string> names;
    names.reserve(parameters_.size());
    for (const auto& [name, field] : parameters_) names.push_back(name);
    for (const auto& [name, value] : step.parameters) {
        const auto field = parameters_.find(name);
        if (field == parameters_.end())
            throw Error(
                Diagnostic{fmt::format("{} has no parameter {}", step.type, quote(name)), {}, suggest(name, names)});
        if (!std::visit([&value = value](auto* typed) { return assign(*typed, value); }, field->second))
            fail("parameter {} of {} has the wrong type: {}", quote(name), step.type, text_of(value));
    }
    for (const std::string& name : names)
        if (!step.parameters.contains(name) && std::ranges::count(optional_, name) == 0)
            fail("{} needs the parameter {}", step.type, quote(name));
}

}  // namespace Mln
