#include "manifest/settings.hpp"

#include <algorithm>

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

using Settings = std::map<const PackageVariable*, std::vector<Setting>>;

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
    for (const PackageVariable& variable : package.variables)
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
std::optional<std::string> literal_of(const PackageVariable& variable, const Manifest& package,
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

std::vector<std::string> define_variables(const Manifest& package, Settings& settings, const PackageGraph& packages) {
    std::set<std::string> macros;
    for (const Build& build : package.builds)
        for (const std::string& define : build.plan.defines) macros.insert(macro_of(define));
    std::vector<std::string> defines;
    Faults faults;
    for (const PackageVariable& variable : package.variables) {
        if (!macros.insert(variable.macro).second)
            faults.add({fmt::format("the macro {} is defined twice", variable.macro),
                        variable.location,
                        {"give each variable its own `define`, and leave those out of the builds' `defines`"}});
        faults.attempt([&] {
            if (const auto literal = literal_of(variable, package, settings[&variable], packages))
                defines.push_back(variable.macro + "=" + *literal);
        });
    }
    faults.raise();
    return defines;
}

}  // namespace

std::string macro_of(const std::string& define) {
    return define.substr(0, define.find_first_of("=("));
}

VariableDefines define_variables(const PackageGraph& packages) {
    Settings settings = read_settings(packages);
    VariableDefines defines;
    Faults faults;
    for (const Manifest& package : packages.all())
        faults.attempt([&] { defines[package.name()] = define_variables(package, settings, packages); });
    faults.raise();
    return defines;
}

}  // namespace Mln
