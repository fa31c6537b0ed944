#include "artifact/members.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/diagnostic.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// What Linux allows. The whole leaves room for the folder that the archive is unpacked in.
constexpr size_t longest_segment = 255, longest_name = 1024;

bool is_utf8(std::string_view text) try {
    return !nlohmann::ordered_json(text).dump().empty();
} catch (const nlohmann::ordered_json::type_error&) {
    return false;
}

}  // namespace

std::vector<Application::Named> members_of(const Application& application) {
    std::vector<Application::Named> members;
    for_each_member(application,
                    [&](std::string name, std::string_view bytes) { members.push_back({std::move(name), bytes}); });
    return members;
}

std::string fault_in_name(std::string_view name) {
    if (name.size() > longest_name) return fmt::format("it is longer than {} bytes", longest_name);
    if (!is_utf8(name)) return "it is not UTF-8";
    if (std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == '\x7F' || c == '\\'; }))
        return "it has a backslash or a control character";
    for (size_t start = 0; start <= name.size();) {
        const std::string_view segment = name.substr(start, name.find('/', start) - start);
        if (segment.empty()) return name.empty() ? "it is empty" : "a slash must have a name on each side";
        if (segment == "." || segment == "..") return fmt::format("it has the segment {}", quote(segment));
        if (segment.size() > longest_segment) return fmt::format("a segment is longer than {} bytes", longest_segment);
        start += segment.size() + 1;
    }
    return {};
}

void check_names(const Application& application) {
    for (const auto* parts : {&application.providers, &application.assets})
        for (const Application::Named& part : *parts)
            if (const std::string fault = fault_in_name(part.name); !fault.empty())
                fail("{} cannot name a part of an artifact: {}", quote(part.name), fault);
    std::set<std::string> names;
    for (const Application::Named& member : members_of(application))
        if (!names.insert(member.name).second) fail("the artifact would hold {} twice", quote(member.name));
    for (const std::string& name : names)
        if (const auto below = names.lower_bound(name + "/"); below != names.end() && below->starts_with(name + "/"))
            fail("{} cannot be both a file and the folder of {}", quote(name), quote(*below));
}

std::string_view name_of(Application::Entry entry) {
    if (entry == Application::Entry::Graph) return "graph";
    return entry == Application::Entry::Native ? "native" : "orchestration";
}

}  // namespace Mln
