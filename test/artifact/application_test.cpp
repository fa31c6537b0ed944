// Format 5: the members that follow the weights.
#include <gmock/gmock.h>

#include "artifact/artifact.hpp"
#include "artifact/fault.hpp"
#include "artifact/members.hpp"
#include "support/error_of.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

class ApplicationArtifact : public testing::Test {
protected:
    ApplicationArtifact() { write(); }

    void write() {
        const bool has_graph = !metadata.entrypoints.empty();
        metadata.weight_bytes = has_graph ? 7 : 0;
        ArtifactWriter writer(path, metadata, has_graph ? "<graph code>" : "", application);
        writer.write_weights(has_graph ? "weights" : "");
        writer.close();
    }

    std::pair<int, std::string> outcome_of_opening() const {
        try {
            Artifact(path).check_weights();
        } catch (const Fault& fault) {
            return {fault.status(), fault.what()};
        }
        return {MLN_OK, ""};
    }

    TemporaryFolder folder;
    Path path = folder.path() / "app.mln";
    const std::string long_name = std::string(90, 'a') + "/größe 字/" + std::string(255, 'b');
    Metadata metadata{.name = "app", .entrypoints = {{.name = "encoder_forward", .logical_name = "encoder.forward"}}};
    Application application{.entry = Application::Entry::Native,
                            .native_entry = "text.forward",
                            .orchestration = Application::Orchestration{"<wasm>", "<translated>"},
                            .providers = {{"text", "<provider>"}},
                            .assets = {{long_name, "<long>"}, {"empty", ""}, {"weights.bin", "<asset>"}}};
};

TEST_F(ApplicationArtifact, ReadsBackAlignedViews) {
    const Artifact artifact(path);
    EXPECT_THAT(read_file(path), HasSubstr("\"format_version\": 5"));
    EXPECT_EQ(artifact.metadata(), metadata);
    EXPECT_EQ(artifact.application().entry, Application::Entry::Native);
    EXPECT_EQ(artifact.application().native_entry, "text.forward");
    const std::vector<Application::Named> written = members_of(application), read = members_of(artifact.application());
    ASSERT_EQ(read.size(), 6U);
    for (size_t i = 0; i < read.size(); ++i) {
        EXPECT_EQ(read[i].name, written[i].name);
        EXPECT_EQ(read[i].bytes, written[i].bytes);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(read[i].bytes.data()) % 512, 0U);
    }
}

TEST_F(ApplicationArtifact, TarUnpacksNamesOfEveryLength) {
    // Around the most that a header holds, and where the length of a pax record gains a digit.
    application.assets = {{long_name, "<long>"}};
    const std::string folders = std::string(249, 'f') + "/" + std::string(249, 'g') + "/" + std::string(249, 'h') + "/";
    for (size_t size = 92; size < 96; ++size) application.assets.push_back({std::string(size, 'n'), "<near>"});
    for (size_t size = 229; size < 237; ++size)
        application.assets.push_back({folders + std::string(size, 'n'), "<far>"});
    write();
    const ProcessResult unpacked = run_process({"tar", "xf", path, "-C", folder.path(), "--warning=no-timestamp"});
    EXPECT_EQ(unpacked.errors, "");
    for (const auto& [name, bytes] : members_of(Artifact(path).application()))
        EXPECT_TRUE(exists(folder.path() / name));
    for (const auto& [name, bytes] : members_of(application)) EXPECT_EQ(read_file(folder.path() / name), bytes);
}

TEST_F(ApplicationArtifact, MayHaveNoGraph) {
    metadata.entrypoints.clear();
    write();
    EXPECT_EQ(Artifact(path).code(), "");
    application = {.assets = {{"a", "b"}}};
    write();
    EXPECT_THAT(outcome_of_opening(), Pair(MLN_CORRUPT, HasSubstr("no entrypoint")));
}

TEST_F(ApplicationArtifact, WithoutOneTheOlderFormatStays) {
    application = {};
    metadata.entrypoints = {{.name = "forward", .logical_name = "model.forward"}};
    write();
    EXPECT_THAT(read_file(path),
                AllOf(HasSubstr("\"format_version\": 1"), Not(HasSubstr("application")), Not(HasSubstr("logical"))));
    EXPECT_EQ(Artifact(path).metadata(), metadata);
}

TEST_F(ApplicationArtifact, RefusesNamesThatTarCouldNotUnpack) {
    const std::vector<std::array<std::string, 2>> cases{{"../up", "the segment \"..\""},
                                                        {"/root", "slash"},
                                                        {"a\xFF", "not UTF-8"},
                                                        {"", "empty"},
                                                        {"empty", "twice"},
                                                        {"empty/inside", "both a file and the folder"},
                                                        {std::string(1025, 'a'), "longer"}};
    for (const auto& [name, message] : cases) {
        application.assets = {{"empty", ""}, {"empty.txt", ""}, {name, ""}};
        EXPECT_THAT(message_of([&] { write(); }), HasSubstr(message));
    }
}

TEST_F(ApplicationArtifact, IsTruncatedWhereverItIsCut) {
    const size_t whole = file_size(path);
    for (size_t size = whole - 1; size > 0; size -= size % 512 < 3 || size % 512 > 509 ? 1 : 507) {
        resize_file(path, size);
        EXPECT_THAT(outcome_of_opening(), Pair(MLN_TRUNCATED, HasSubstr("is truncated"))) << size;
    }
}

TEST_F(ApplicationArtifact, NamesTheMemberThatHasAFlippedByte) {
    const std::string whole = read_file(path);
    const auto flipped_at = [&](size_t offset) {
        std::string bytes = whole;
        bytes.at(offset) ^= 1;
        write_file(path, bytes);
        return outcome_of_opening();
    };
    std::vector<Application::Named> members = members_of(application);
    members.push_back({"code.so", "<graph code>"});
    for (const auto& [name, bytes] : members) {
        if (bytes.empty()) continue;
        const size_t start = whole.find(bytes);
        EXPECT_THAT(flipped_at(start), Pair(MLN_CORRUPT, HasSubstr("the checksum of " + name)));
        EXPECT_THAT(flipped_at(start - 512 + 130), Pair(MLN_CORRUPT, HasSubstr("the header of " + name)));
    }
    EXPECT_THAT(flipped_at(whole.find(" path=") + 200), Pair(MLN_CORRUPT, HasSubstr("the header of assets/aaa")));
    for (const char* text : {"text.forward", "\"application\": {", "\"native/text.so\"", "encoder.forward"})
        EXPECT_THAT(flipped_at(whole.find(text) + 2), Pair(MLN_CORRUPT, HasSubstr("metadata.json"))) << text;
}

TEST_F(ApplicationArtifact, OtherFaultsHaveTheirStatuses) {
    std::string bytes = read_file(path);
    write_file(path, bytes.replace(bytes.find("version\": 5"), 11, "version\": 6"));
    EXPECT_EQ(outcome_of_opening().first, MLN_NEWER_FORMAT);
    write_file(path, "[package]");
    EXPECT_EQ(outcome_of_opening().first, MLN_NOT_AN_ARTIFACT);
    remove(path);
    EXPECT_EQ(outcome_of_opening().first, MLN_UNREADABLE);
}

}  // namespace
}  // namespace Mln
