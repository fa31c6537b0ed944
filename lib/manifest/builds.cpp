// What other packages decide about a package's compilation: `[packages.NAME]`, `uses`, and the root's toolchain.
#include <algorithm>

#include "manifest/dependencies.hpp"
#include "manifest/faults.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// One key of a `[packages.NAME]`.
struct Setting {
    const Manifest* setter;
    std::string literal;
    Location location;
};

using Settings = std::map<const Variable*, std::vector<Setting>>;

std::string macro_of(const std::string& define) {
    return define.substr(0, define.find_first_of("=("));
}

/// A package may set its own variables, and those of all that it depends on.
const Manifest& package_set_by(const Entry& table, const Manifest& setter, const PackageGraph& packages) {
    if (table.kind != Entry::Kind::Table)
        table.fail_at_key(table.name + " must be a table",
                          "put the values under [packages.NAME], with a package's name");
    std::vector<std::string> known;
    for (const Manifest& each : packages.all()) {
        if (&each != &setter && !packages.depends_on(setter, each)) continue;
        if (each.name() == make_identifier(table.key)) return each;
        known.push_back(each.name());
    }
    std::vector<std::string> notes = suggest(table.key, known);
    notes.push_back("the packages here are " + join(known));
    throw Error(Diagnostic{quote(table.key) + " is not a dependency of this package", table.key_location, notes});
}

void read_settings(const Entry& table, const Manifest& setter, const Manifest& package, Settings& settings) {
    std::vector<Key> keys;
    keys.reserve(package.variables.size());
    for (const Variable& variable : package.variables)
        keys.push_back({variable.name, [&](const Entry& value) {
                            const std::string literal = read_literal(variable, value);
                            settings[&variable].push_back({&setter, literal, value.location});
                        }});
    read_table(table, keys, {}, [&](const Entry& unknown) {
        if (!keys.empty()) return;
        unknown.fail_at_key(fmt::format("package {} has no variables", quote(package.name())),
                            "a package declares them under [package.variables]");
    });
}

Settings read_settings(const PackageGraph& packages) {
    Settings settings;
    Faults faults;
    for (const Manifest& setter : packages.all()) {
        const auto read = [&](const Entry& table) {
            read_settings(table, setter, package_set_by(table, setter, packages), settings);
        };
        if (const Entry* section = setter.root.find("packages")) faults.attempt([&] { read_members(*section, read); });
    }
    faults.raise();
    return settings;
}

/// A package overrules those that it depends on. The rest must agree.
std::optional<std::string> literal_of(const Variable& variable, const Manifest& package,
                                      const std::vector<Setting>& settings, const PackageGraph& packages) {
    const std::string title = fmt::format("variable {} of package {}", quote(variable.name), quote(package.name()));
    const std::string advice =
        fmt::format("set {} under [packages.{}] in {}", variable.name, package.name(), packages.root().file.string());
    const Setting* chosen = nullptr;
    for (const Setting& setting : settings) {
        const auto overrules = [&](const Setting& other) {
            return packages.depends_on(*other.setter, *setting.setter);
        };
        if (std::ranges::any_of(settings, overrules)) continue;
        if (chosen && chosen->literal != setting.literal)
            throw Error(Diagnostic{title + " is set to two values",
                                   setting.location,
                                   {"the other is at " + line_of(chosen->location), "to decide, " + advice}});
        chosen = &setting;
    }
    if (!chosen && variable.required) throw Error(Diagnostic{title + " needs a value", variable.location, {advice}});
    return chosen ? chosen->literal : variable.default_literal;
}

void define_variables(GraphPlan& plan, const Manifest& package, Settings& settings, const PackageGraph& packages) {
    std::set<std::string> macros;
    for (const std::string& define : plan.defines) macros.insert(macro_of(define));
    Faults faults;
    for (const Variable& variable : package.variables) {
        if (!macros.insert(variable.macro).second)
            faults.add({fmt::format("the macro {} is defined twice", variable.macro),
                        variable.location,
                        {"give each variable its own `define`, and leave those out of build.graph.defines"}});
        faults.attempt([&] {
            if (const auto literal = literal_of(variable, package, settings[&variable], packages))
                plan.defines.push_back(variable.macro + "=" + *literal);
        });
    }
    faults.raise();
}

/// The root knows the machine that builds, so its tools replace a dependency's, and its flags come last.
void take_toolchain(GraphPlan& plan, const GraphPlan& root) {
    if (root.compiler) plan.compiler = root.compiler;
    if (root.linker) plan.linker = root.linker;
    plan.flags.insert(plan.flags.end(), root.flags.begin(), root.flags.end());
}

/// The two go into one program, where a name can have only one meaning.
void check_compatible(const GraphPlan& a, const GraphPlan& b, const Location& use) {
    const auto reject = [&](const std::string& clash, const char* advice) {
        throw Error(Diagnostic{
            fmt::format("packages {} and {} are compiled together, and {}", quote(a.name), quote(b.name), clash),
            use,
            {advice}});
    };
    if (a.cpp_namespace && b.cpp_namespace && a.cpp_namespace->value == b.cpp_namespace->value)
        reject("both have the namespace " + a.cpp_namespace->value, "give each its own build.graph.namespace");
    for (const std::string& first : a.defines)
        for (const std::string& second : b.defines)
            if (first != second && macro_of(first) == macro_of(second))
                reject("give different values to the macro " + macro_of(first), "rename one of the two macros");
}

/// Fills in `used`, for the package and for all that it uses.
void add_used(const Manifest& package, std::map<std::string, GraphPlan>& plans, const PackageGraph& packages) {
    GraphPlan& plan = plans.at(package.name());
    if (!plan.used.empty()) return;
    for (const auto& [name, location] : package.uses) {
        const GraphPlan& direct = plans.at(name);
        if (direct.sources.empty() && direct.includes.empty())
            throw Error(Diagnostic{fmt::format("package {} has no sources or includes to use", quote(name)),
                                   location,
                                   {"remove it from uses"}});
        add_used(packages.at(name), plans, packages);
        std::vector<GraphPlan> added{direct};
        added.insert(added.end(), direct.used.begin(), direct.used.end());
        for (GraphPlan& each : added) {
            // It moves to the end, behind all that use it, which is where a linker needs its libraries.
            std::erase_if(plan.used, [&](const GraphPlan& earlier) { return earlier.name == each.name; });
            check_compatible(plan, each, location);
            for (const GraphPlan& earlier : plan.used) check_compatible(earlier, each, location);
            plan.used.push_back(std::move(each));
        }
    }
}

}  // namespace

std::vector<GraphPlan> plan_builds(const PackageGraph& packages) {
    Settings settings = read_settings(packages);
    std::map<std::string, GraphPlan> plans;
    Faults faults;
    for (const Manifest& package : packages.all()) {
        GraphPlan& plan = plans[package.name()] = package.graph;
        faults.attempt([&] { define_variables(plan, package, settings, packages); });
        if (&package != &packages.root()) take_toolchain(plan, packages.root().graph);
    }
    faults.raise();
    std::vector<GraphPlan> ordered;
    ordered.reserve(plans.size());
    for (const Manifest& package : packages.all()) {
        add_used(package, plans, packages);
        ordered.push_back(plans.at(package.name()));
    }
    return ordered;
}

}  // namespace Mln
