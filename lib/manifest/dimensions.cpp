// Dimensions, from the manifest and from --dim.
#include <algorithm>
#include <iterator>

#include "manifest/flags.hpp"
#include "manifest/sections.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

int64_t least_extent(GraphSource source) {
    return source == GraphSource::Package ? 1 : 0;
}

bool can_name_dimension(std::string_view name, GraphSource source) {
    return source == GraphSource::Package ? is_identifier(name) : !name.empty();
}

/// Moves both ends inwards to multiples, which leaves the values that the dimension may take as they are.
DimensionPlan tighten(const Dimension& asked, const std::optional<Location>& location) {
    Dimension tight = asked;
    tight.min += (tight.multiple_of - tight.min % tight.multiple_of) % tight.multiple_of;
    tight.max -= tight.max % tight.multiple_of;
    if (tight.min <= tight.max) return {tight, location};
    throw Error(Diagnostic{fmt::format("dimension {} has no valid value", text_of(asked)),
                           location,
                           {asked.min > asked.max ? "min must be at most max"
                                                  : fmt::format("the next multiple of {} is {}: raise max",
                                                                asked.multiple_of, tight.min)}});
}

bool allows(const Dimension& dimension, int64_t size) {
    return size >= dimension.min && size <= dimension.max && size % dimension.multiple_of == 0;
}

/// Gives the fault, if there is one.
std::optional<std::string> add_hot_size(DimensionPlan& plan, int64_t size) {
    if (!allows(plan.dimension, size))
        return fmt::format("the hot size {} is not a value of dimension {}", size, text_of(plan.dimension));
    if (std::ranges::count(plan.hot, size) > 0) return fmt::format("the hot size {} is listed twice", size);
    plan.hot.push_back(size);
    return std::nullopt;
}

DimensionPlan read_dimension(const Entry& entry, GraphSource source) {
    if (!can_name_dimension(entry.key, source))
        entry.fail_at_key(quote(entry.key) + " cannot name a dimension",
                          "use letters, digits and underscores, as in " + make_identifier(entry.key));
    Dimension dimension{entry.key};
    const int64_t least = least_extent(source);
    const auto extent = [](int64_t& field, int64_t from) {
        return [&field, from](const Entry& value) { field = value.integer(from, largest_extent); };
    };
    if (entry.kind == Entry::Kind::Table)
        read_table(entry, {{"min", extent(dimension.min, least)},
                           {"max", extent(dimension.max, least), "max = 512"},
                           {"multiple_of", extent(dimension.multiple_of, 1)},
                           {"hot", [](const Entry&) {}}});
    else if (entry.kind == Entry::Kind::Integer)
        dimension.min = dimension.max = entry.integer(least, largest_extent);
    else
        entry.fail(entry.name + " must be an integer or a table",
                   fmt::format("write {0} = 8, or {0} = {{ min = 1, max = 8 }}", entry.key));
    DimensionPlan plan = tighten(dimension, entry.key_location);
    if (const Entry* hot = entry.find("hot"))
        read_items(*hot, [&](const Entry& size) {
            if (const std::optional<std::string> fault = add_hot_size(plan, size.integer(least, largest_extent)))
                size.fail(*fault, "list the sizes that calls have most often, each once");
        });
    return plan;
}

}  // namespace

std::vector<DimensionPlan> read_dimensions(const Entry& table, GraphSource source) {
    std::vector<DimensionPlan> dimensions;
    read_members(table, [&](const Entry& entry) { dimensions.push_back(read_dimension(entry, source)); });
    return dimensions;
}

void set_dimension(Plan& plan, std::string_view text) {
    const Assignment flag("--dim", text, "write NAME=N, NAME=MIN..MAX or NAME=..MAX, as in batch=4 or batch=..32");
    const GraphSource source = has_model_file(plan) ? GraphSource::ModelFile : GraphSource::Package;
    const auto extent = [&, least = least_extent(source)](std::string_view digits) {
        const int64_t number = parse_extent(digits).value_or(-1);
        if (number < least)
            flag.reject(fmt::format("{} is not an integer from {} to {}", quote(digits), least, largest_extent));
        return number;
    };
    Dimension dimension{flag.name()};
    if (!can_name_dimension(dimension.name, source)) flag.reject(quote(dimension.name) + " cannot name a dimension");
    const auto earlier = std::ranges::find_if(
        plan.dimensions, [&](const DimensionPlan& each) { return each.dimension.name == dimension.name; });

    const std::string_view value = flag.text();
    if (value.ends_with("..")) flag.reject("there is no upper bound, which is needed to plan the memory");
    if (const size_t dots = value.find(".."); dots == std::string_view::npos) {
        dimension.min = dimension.max = extent(value);
    } else {
        if (dots > 0) dimension.min = extent(value.substr(0, dots));
        dimension.max = extent(value.substr(dots + 2));
        if (earlier != plan.dimensions.end()) dimension.multiple_of = earlier->dimension.multiple_of;
    }

    DimensionPlan given = tighten(dimension, std::nullopt);
    if (earlier == plan.dimensions.end()) return plan.dimensions.push_back(std::move(given));
    std::ranges::copy_if(earlier->hot, std::back_inserter(given.hot),
                         [&](int64_t size) { return allows(given.dimension, size); });
    *earlier = std::move(given);
}

void set_hot_sizes(Plan& plan, std::string_view text) {
    const Assignment flag("--hot", text, "write NAME=N or NAME=N,N,..., as in sequence=16,77");
    const auto given = std::ranges::find_if(
        plan.dimensions, [&](const DimensionPlan& each) { return each.dimension.name == flag.name(); });
    if (given == plan.dimensions.end())
        flag.reject(fmt::format("the dimension {} has no range", quote(flag.name())),
                    "give it one with --dim NAME=..MAX, or under [dimensions]");
    given->hot.clear();
    const std::string_view list = flag.text();
    for (size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
        end = std::min(list.find(',', start), list.size());
        const std::string_view digits = trimmed(list.substr(start, end - start), " ");
        const std::optional<int64_t> size = parse_extent(digits);
        if (!size) flag.reject(quote(digits) + " is not a size");
        if (const std::optional<std::string> fault = add_hot_size(*given, *size)) flag.reject(*fault);
    }
}

}  // namespace Mln
