#include "manifest/calibration.hpp"

#include <algorithm>

#include "manifest/sections.hpp"

namespace Mln {
namespace {

using Calls = CalibrationPlan::Calls;

CalibrationPlan::Paths read_paths(const Entry& entry, const Path& folder) {
    CalibrationPlan::Paths paths;
    const auto add = [&](const Entry& item) { paths.push_back({folder / read_expanded(item), item.location}); };
    if (entry.kind == Entry::Kind::Array)
        read_items(entry, add);
    else
        add(entry);
    if (paths.empty()) entry.fail(entry.name + " is empty", "list .npy files, or folders of them");
    return paths;
}

/// `keys` are those that the table may have besides.
Calls read_calls(const Entry& table, const Path& folder, std::vector<Key> keys = {}) {
    Calls calls{{"", table.key_location}};
    const auto input = [&](const Entry& entry) {
        calls.inputs.push_back({{entry.key, entry.key_location}, read_paths(entry, folder)});
    };
    keys.push_back({"samples", [&](const Entry& entry) { calls.samples = read_paths(entry, folder); }});
    keys.push_back({"inputs", [&](const Entry& inputs) { read_members(inputs, input); }});
    read_table(table, keys);
    if (!calls.samples.empty() && !calls.inputs.empty())
        table.find("inputs")->fail_at_key(table.name + " has both samples and inputs", "keep one of them");
    return calls;
}

bool is_empty(const Calls& calls) {
    return calls.samples.empty() && calls.inputs.empty();
}

[[noreturn]] void reject_empty(const Entry& table) {
    table.fail_at_key(table.name + " names no samples", "add samples = \"FOLDER\", or inputs.NAME for each input");
}

}  // namespace

CalibrationPlan read_calibration(const Entry& table, const Path& folder) {
    CalibrationPlan plan;
    const auto entrypoint = [&](const Entry& entry) {
        Calls& calls = plan.calls.emplace_back(read_calls(entry, folder));
        if (is_empty(calls)) reject_empty(entry);
        calls.entrypoint.value = entry.key;
    };
    Calls first = read_calls(table, folder,
                             {{"entrypoints", [&](const Entry& entry) { read_members(entry, entrypoint); }},
                              {"reset_state", [&](const Entry& entry) { plan.resets_state = entry.boolean(); }}});
    if (!is_empty(first)) plan.calls.insert(plan.calls.begin(), std::move(first));
    if (plan.calls.empty()) reject_empty(table);
    return plan;
}

void set_calibration(CalibrationPlan& plan, std::span<const std::string> flags) {
    if (flags.empty()) return;
    const Location location{"--calibration"};
    Calls calls{{"", location}};
    for (const std::string& flag : flags) {
        const size_t equals = flag.find('=');
        std::error_code error;
        if (equals == std::string::npos || std::filesystem::exists(flag, error)) {
            calls.samples.push_back({flag, location});
            continue;
        }
        const std::string name = flag.substr(0, equals);
        auto input = std::ranges::find(calls.inputs, name, [](const auto& each) { return each.name.value; });
        if (input == calls.inputs.end()) input = calls.inputs.insert(input, CalibrationPlan::Input{{name, location}});
        input->paths.push_back({flag.substr(equals + 1), location});
    }
    if (!calls.samples.empty() && !calls.inputs.empty())
        fail("some of the --calibration flags name an input and some do not; write INPUT=PATH in all or in none");
    std::erase_if(plan.calls, [](const Calls& each) { return each.entrypoint.value.empty(); });
    plan.calls.insert(plan.calls.begin(), std::move(calls));
}

}  // namespace Mln
