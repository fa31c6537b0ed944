// Tuned files: looking steps up, adding entries, and merging.
#include "transform/tuned.hpp"

#include <algorithm>

#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

std::vector<Step> tiles(int64_t size) {
    return {{"LoopTiling", {{7, "map"}}, {{"tile_size", size}}}};
}

Record tuned(std::vector<KernelRecord> kernels, std::vector<std::string> cpus = {"znver5"}) {
    return {"x86_64-linux-gnu", std::move(cpus), "graph", {}, std::move(kernels)};
}

class TunedFiles : public testing::Test {
protected:
    TemporaryFolder folder;

    Path file(const std::string& name, const Record& record) {
        write_tuned(folder.path() / name, record);
        return folder.path() / name;
    }
};

TEST_F(TunedFiles, AnEntryServesTheCpusThatAReplayWouldGiveIt) {
    const Record record = as_tuned(tuned({{"a", "", tiles(2)}, {"a", "", tiles(3), "new"}}, {"old", "new"}));
    EXPECT_EQ(find_tuned(record, "a", "old")->steps, tiles(2));
    EXPECT_EQ(find_tuned(record, "a", "new")->steps, (std::vector{tiles(2)[0], tiles(3)[0]}));
    EXPECT_EQ(find_tuned(record, "b", "new"), nullptr);
    EXPECT_EQ(find_tuned(as_tuned(tuned({{"a"}})), "a", "other"), nullptr);
}

TEST_F(TunedFiles, NewEntriesReplaceOldOnesAndAreReadBack) {
    const std::vector<KernelRecord> found{{"b", "fc", tiles(4), "", 1.25}};
    const Record record = with_entries(tuned({{"b", "fc", tiles(2), "", 9}, {"a", "conv", tiles(3)}}), found);
    EXPECT_EQ(record, tuned({{"a", "conv", tiles(3)}, found[0]}));
    const Path path = file("new/folder/tuned.json", record);
    EXPECT_EQ(read_tuned(path), record);
    EXPECT_THAT(read_file(path), HasSubstr("\"format_version\": 4"));
}

TEST_F(TunedFiles, MergingKeepsTheFastestInAnyOrder) {
    Record edited = tuned({{"a", "x", tiles(5)}, {"c", "second", tiles(7)}, {"d", "", tiles(8)}});
    edited.graph_hash = "another";
    std::vector<Path> files{file("1", tuned({{"a", "x", tiles(2), "", 1.1}, {"b", "", tiles(3), "", 1}})),
                            file("2", tuned({{"a", "x", tiles(4), "", 1.5}, {"c", "first", tiles(6)}})),
                            file("3", edited)};
    Record expected = tuned(
        {{"a", "x", tiles(4), "", 1.5}, {"b", "", tiles(3), "", 1}, {"c", "first", tiles(6)}, {"d", "", tiles(8)}});
    expected.graph_hash.clear();
    do {
        EXPECT_EQ(merge_tuned(files), expected);
    } while (std::ranges::next_permutation(files).found);
}

TEST_F(TunedFiles, MergingRefusesAnotherTarget) {
    std::vector<Record> others(3, tuned({}));
    others[0].triple = "aarch64-linux-gnu";
    others[1].cpus = {"haswell"};
    others[2].cuda = "sm_90";
    for (const Record& other : others) {
        const std::vector files{file("a", tuned({})), file("b", other)};
        EXPECT_THAT(message_of([&] { merge_tuned(files); }), HasSubstr("b is for " + target_text(other)));
    }
}

TEST_F(TunedFiles, FaultsAreNamed) {
    const Path path = folder.path() / "tuned.json";
    write_file(path, to_json(tuned({{"a", "", {}, "haswell"}})));
    EXPECT_THAT(message_of([&] { read_tuned(path); }), HasSubstr("\"haswell\", which its target does not list"));
    std::string text = to_json(tuned({{"a", "", {}, "", 1.5}}));
    write_file(path, text.replace(text.find("1.5"), 3, "0"));
    EXPECT_THAT(message_of([&] { read_tuned(path); }), HasSubstr("/kernels/0/speedup must be above 0"));
}

}  // namespace
}  // namespace Mln
