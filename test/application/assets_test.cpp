#include "application/assets.hpp"

#include <gmock/gmock.h>

#include "support/error_of.hpp"
#include "support/scoped_variable.hpp"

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

TEST(Assets, ComeFromTheHubAtTheCommitOfTheWeights) {
    const TemporaryFolder folder;
    const Path repository = folder.path() / "models--org--net", client = folder.path() / "hf";
    for (const char* each : {"refs", "snapshots/abc", ".no_exist/abc"}) create_directories(repository / each);
    write_file(repository / "refs/main", "abc");
    write_file(repository / "snapshots/abc/cached", "was here");
    write_file(repository / ".no_exist/abc/absent", "");
    // The only `hf` within reach is this script, which saves its arguments as the file that it is asked for.
    write_file(client, "#!/bin/sh\necho \"$1 $4 $5 $6 $7 $8\" > \"$3/models--org--net/snapshots/abc/-new*\"\n");
    permissions(client, std::filesystem::perms::owner_all);
    const ScopedVariable path("PATH", folder.path()), cache("HF_HUB_CACHE", folder.path());

    Plan plan;
    plan.weights.hub = {"org/net"};
    plan.assets = {{.name = {"a"}, .file = "cached"},
                   {.name = {"b"}, .hub = "org/net", .file = "-new*"},
                   {.name = {"c"}, .file = "absent", .optional = true}};
    const std::vector<Asset> assets = open_assets(plan);
    ASSERT_EQ(assets.size(), 2);
    EXPECT_EQ(assets[0].file.bytes(), "was here");
    EXPECT_EQ(assets[1].file.bytes(), "download --revision abc -- org/net -new*\n");

    write_file(client, "#!/bin/sh\necho no network\nexit 1\n");
    plan.assets = {{.name = {"d"}, .file = "other", .optional = true}};
    testing::internal::CaptureStderr();
    EXPECT_TRUE(open_assets(plan).empty());
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("the optional asset \"d\" is left out"));
    plan.assets[0].optional = false;
    EXPECT_THAT(message_of([&] { open_assets(plan); }), HasSubstr("`hf download org/net` failed"));

    write_file(client, "#!/bin/sh\n: > \"$3/models--org--net/.no_exist/abc/$8\"\nexit 1\n");
    EXPECT_THAT(message_of([&] { open_assets(plan); }), HasSubstr("org/net has no file \"other\""));
}

}  // namespace
}  // namespace Mln
