#include <algorithm>

#include "sdk/tracer.hpp"

namespace Mln::Sdk {
namespace {

/// Children, parameters and states share one space of names, as they share paths.
void check_new_name(const Module& owner, const std::string& name) {
    if (!is_path(name))
        fail("{} cannot name a module or parameter: use segments with a dot between them, and no *", quote(name));
    if (owner.modules.contains(name) || owner.parameters.contains(name) || owner.states.contains(name))
        fail("a module inserts {} twice; each child and parameter needs its own name", quote(name));
}

/// The item that has this name. Throws Error, with the nearest name, if there is none.
template <typename Item, typename NameOf>
const Item& named(const std::vector<Item>& items, NameOf name_of_item, std::string_view name, const Module& owner,
                  std::string_view kind) {
    const auto found = std::ranges::find(items, name, name_of_item);
    if (found != items.end()) return *found;
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), name_of_item);
    throw Error(Diagnostic{fmt::format("{} has no {} {}", owner.path(), kind, quote(name)), {}, suggest(name, names)});
}

}  // namespace

Module& Modules::adopt(const std::string& name, std::unique_ptr<Module> child) {
    check_new_name(owner_, name);
    child->name = name;
    child->parent = &owner_;
    return *children_.emplace_back(std::move(child));
}

bool Modules::contains(std::string_view name) const {
    return std::ranges::any_of(children_, [&](const auto& child) { return child->name == name; });
}

Module& Modules::find(std::string_view name) const {
    return *named(children_, &Module::name, name, owner_, "child");
}

void Modules::has_other_type(std::string_view name) const {
    fail("{} is used as another type than it was inserted as", find(name).path());
}

void Parameters::insert(const NameAtSite& name, Weight weight) {
    name.site.run([&] { check_new_name(owner_, name.text); });
    entries_.push_back({name.text, std::move(weight)});
}

bool Parameters::contains(std::string_view name) const {
    return std::ranges::count(entries_, name, &Entry::name) != 0;
}

Tensor Parameters::at(const NameAtSite& name) const {
    return name.site.run([&] {
        const Entry& entry = named(entries_, &Entry::name, name.text, owner_, "parameter");
        return Tracer::of(owner_).weight(owner_.path() + "." + entry.name, entry.weight);
    });
}

void StateRegistry::insert(const NameAtSite& name, State state) {
    name.site.run([&] { check_new_name(owner_, name.text); });
    entries_.push_back({name.text, std::move(state)});
}

const StateRegistry::Entry& StateRegistry::find(std::string_view name) const {
    return named(entries_, &Entry::name, name, owner_, "state");
}

Module::Module() : modules(*this), parameters(*this), operations(*this) {}

Module::~Module() = default;

std::string Module::path() const {
    return parent ? parent->path() + "." + name : name;
}

std::string Module::entrypoint() const {
    return path() + ".forward";
}

const std::string& Module::specialization() const {
    return Tracer::of(*this).specialization();
}

std::string Module::checkpoint_key(const std::string& parameter_path) const {
    return parameter_path.substr(path().size() + 1);
}

std::vector<Specialization> Module::specializations() const {
    return {};
}

std::vector<Tensor> Module::graph(std::span<const Tensor> /*inputs*/) {
    fail("{} is published, so it must override graph(std::span<const Tensor>)", path());
}

}  // namespace Mln::Sdk
