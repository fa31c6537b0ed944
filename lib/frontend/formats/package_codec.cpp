#include "frontend/formats/package_codec.hpp"

#include <algorithm>

#include "codec/builtin.hpp"
#include "frontend/package/program.hpp"
#include "graph/text.hpp"
#include "manifest/policy_flags.hpp"
#include "ops/operators.hpp"
#include "sdk/codec_protocol.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

std::optional<Graph> read_graph(const Path& file) {
    if (!exists(file)) return std::nullopt;
    return parse_graph(read_file(file), builtin_operators(), fmt::format("<{} of a codec>", file.filename().string()));
}

class PackageCodec final : public CodecProvider {
public:
    PackageCodec(const ExportPlan& exported, const WeightsPlan& weights)
        : program_(*exported.package, weights), name_(exported.name) {}

    CodecLayout lay_out(const CodecQuery& query) override {
        const TemporaryFolder exchange;
        const Path& folder = exchange.path();
        program_.ask(Protocol::layout, folder, {name_, text_of(query)});
        if (exists(folder / Protocol::refusal)) return {read_file(folder / Protocol::refusal)};
        CodecLayout layout{.decode = read_graph(folder / Protocol::decode),
                           .encode = read_graph(folder / Protocol::encode)};
        const std::string components = read_file(folder / Protocol::components);
        for (Lexer lexer(components); !lexer.at_end();)
            layout.components.push_back({lexer.identifier(), lexer.dtype(), lexer.integer()});
        return layout;
    }

    EncodedRows encode(const CodecQuery& query, const CodecLayout& layout,
                       std::span<const float> values) const override {
        const TemporaryFolder exchange;
        const Path& folder = exchange.path();
        write_file(folder / Protocol::values, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
        program_.ask(Protocol::encoding, folder, {name_, text_of(query)});
        const int64_t count = std::ssize(values) / query.shape.back().evaluate({});
        EncodedRows rows;
        for (const Sdk::Codec::Component& component : layout.components) {
            const Path file = folder / Protocol::component_file(component.name);
            rows.push_back(exists(file) ? read_file(file) : "");
            if (std::ssize(rows.back()) != count * bytes_in_row(component))
                fail("its component {} is not as it was when it was first asked", quote(component.name));
        }
        return rows;
    }

private:
    PackageProgram program_;
    std::string name_;
};

/// "package:export" for a bare name that just one package exports.
std::string qualified(const Plan& plan, const Located<std::string>& format) {
    std::vector<std::string> matches, known = builtin_formats();
    for (const GraphPlan& package : plan.packages) {
        for (const Located<std::string>& exported : package.exports) {
            known.push_back(exported.value);
            if (exported.value == format.value) matches.push_back(package.name + ":" + exported.value);
        }
    }
    // Which of one package's builds is meant is for find_export to say.
    matches.erase(std::ranges::unique(matches).begin(), matches.end());
    if (matches.size() == 1) return matches.front();
    if (!matches.empty())
        throw Error(Diagnostic{fmt::format("several packages export {}", quote(format.value)),
                               format.location,
                               {"write " + join_as(matches, quote, " or ")}});
    std::vector<std::string> notes = suggest(respell_format(format.value), known);
    notes.push_back(
        fmt::format("the built-in formats are {}; a package's codec must be in its exports", join(builtin_formats())));
    throw Error(Diagnostic{"there is no format " + quote(format.value), format.location, notes});
}

}  // namespace

std::unique_ptr<CodecProvider> find_package_codec(const Plan& plan, const Located<std::string>& format) {
    const bool names_package = format.value.find(':') != std::string::npos;
    const ExportPlan exported =
        find_export(plan, {names_package ? format.value : qualified(plan, format), format.location});
    return std::make_unique<PackageCodec>(exported, plan.weights);
}

}  // namespace Mln
