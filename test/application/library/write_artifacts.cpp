// Writes the artifacts that the programs in this folder load.
#include <cstdio>

#include "application/native.hpp"
#include "application/orchestration.hpp"
#include "artifact/artifact.hpp"
#include "runtime/tiny_model.hpp"

namespace Mln {
namespace {

void write_damaged(const Path& folder, std::string whole) {
    const auto changed = [&](size_t place, char byte) { return std::string(whole).replace(place, 1, 1, byte); };
    const Artifact artifact(folder / "tiny.mln");
    write_file(folder / "text.mln", "This is a text.");
    write_file(folder / "truncated.mln", whole.substr(0, whole.size() / 2));
    write_file(folder / "corrupt.mln", changed(whole.find(artifact.code()) + 1, '?'));
    write_file(folder / "corrupt_weights.mln", changed(whole.rfind(artifact.weights()), '?'));
    write_file(folder / "newer.mln", changed(whole.find('1', whole.find("format_version")), '9'));
}

void write_artifacts(const Path& folder) {
    const auto write = [&](const char* name, const TinyModel& model) {
        const TemporaryFolder scratch(folder);
        std::filesystem::rename(model.write(scratch.path()), folder / name);
    };
    write("tiny.mln", {.has_twin = true});
    write("foreign.mln", {.triple = "sparc-linux-gnu"});
    write("demanding.mln", {.init_status = MLN_UNSUPPORTED_CPU});
    write_damaged(folder, read_file(folder / "tiny.mln"));

    const Path sources = MLN_SOURCE_DIR "/test/application/library";
    const std::string triple = Artifact(folder / "tiny.mln").metadata().triple;
    const std::string scribe = build_provider(
        {.name = "ledger", .sources = {sources / "scribe.c"}, .label = "scribe", .language = Language::C}, triple);
    Application application{.entry = Application::Entry::Native,
                            .native_entry = "scribe.hex",
                            .providers = {{"scribe", scribe}},
                            .assets = {{"digits", "0123456789abcdef"}, {"title", "ledger"}}};
    ArtifactWriter(folder / "scribe.mln", {.name = "scribe", .triple = triple}, {}, application).close();

    Plan plan;
    plan.orchestration.emplace().wasm = {.name = "ledger", .sources = {sources / "ledger.cpp"}};
    const BuiltOrchestration ledger = build_orchestration(plan);
    application.entry = Application::Entry::Orchestration;
    application.native_entry.clear();
    application.orchestration = {ledger.wasm, ledger.host_library};
    write("ledger.mln", {.application = application});
}

}  // namespace
}  // namespace Mln

int main(int count, char** words) try {
    if (count != 2) return 2;
    Mln::write_artifacts(words[1]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
