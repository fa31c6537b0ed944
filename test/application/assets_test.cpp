#include "application/assets.hpp"

#include <gmock/gmock.h>

#include "support/error_of.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

TEST(Assets, AreFoundBesideAFileOfWeightsOrInTheirFolder) {
    const TemporaryFolder folder;
    write_file(folder.path() / "vocab.txt", "words");
    Plan plan;
    plan.assets = {{.name = {"absent"}, .file = "absent", .optional = true}, {.name = {"vocab"}, .file = "vocab.txt"}};
    for (const Path& weights : {folder.path(), folder.path() / "model.safetensors"}) {
        plan.weights.paths = {{weights}};
        const std::vector<Asset> assets = open_assets(plan);
        ASSERT_EQ(assets.size(), 1);
        EXPECT_EQ(assets[0].name, "vocab");
        EXPECT_EQ(assets[0].file.bytes(), "words");
    }
    plan.assets[0].optional = false;
    EXPECT_THAT(message_of([&] { open_assets(plan); }), HasSubstr("there is no file \"absent\" with the weights in"));
}

}  // namespace
}  // namespace Mln
