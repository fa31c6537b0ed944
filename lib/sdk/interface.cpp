#include "sdk/interface.hpp"

#include <algorithm>

#include "sdk/access.hpp"

namespace Mln::Sdk {
namespace {

Tensor complete_input(const Tensor& input, size_t position) {
    const std::string name = input.name().empty() ? fmt::format("input_{}", position) : input.name();
    return {name, input.dtype(), with_named_dimensions(name, input.shape())};
}

}  // namespace

Shape with_named_dimensions(const std::string& name, Shape shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] == Tensor::Dynamic) shape[axis] = fmt::format("{}_{}", make_identifier(name), axis).c_str();
    return shape;
}

bool is_path(std::string_view text) {
    return fmt::format(".{}.", text).find("..") == std::string::npos && text.find('*') == std::string::npos;
}

std::vector<std::string> paths_of(const Module& module) {
    std::vector<std::string> paths{module.path()};
    for (const auto& parameter : Access::parameters_of(module)) paths.push_back(module.path() + "." + parameter.name);
    for (const auto& state : Access::states_of(module)) paths.push_back(module.path() + "." + state.name);
    for (const auto& child : Access::children_of(module)) std::ranges::move(paths_of(*child), back_inserter(paths));
    return paths;
}

std::vector<Specialization> signatures_of(const Module& root) {
    if (!is_path(root.name))
        fail("{} cannot name the root module: use segments with a dot between them, and no *", quote(root.name));
    std::vector<Specialization> signatures = root.specializations();
    if (signatures.empty()) fail("{} is published, so it must list its inputs in specializations()", root.path());
    std::set<std::string> names;
    for (Specialization& signature : signatures) {
        if (signature.name.empty())
            signature.name = names.empty() ? "forward" : fmt::format("forward_{}", names.size());
        if (!is_identifier(signature.name))
            fail("{} cannot name a specialization: use letters, digits and underscores, and no digit first",
                 quote(signature.name));
        if (!names.insert(signature.name).second)
            fail("{} has two specializations named {}", root.path(), quote(signature.name));
        for (size_t i = 0; i < signature.inputs.size(); ++i)
            signature.inputs[i] = complete_input(signature.inputs[i], i);
    }
    return signatures;
}

std::vector<std::string> dimensions_of(std::span<const Specialization> signatures) {
    std::vector<std::string> names;
    for (const Specialization& signature : signatures)
        for (const Tensor& input : signature.inputs)
            for (const Extent& extent : input.shape())
                for (const std::string& name : Access::index_of(extent).variables())
                    if (std::ranges::count(names, name) == 0) names.push_back(name);
    return names;
}

}  // namespace Mln::Sdk
