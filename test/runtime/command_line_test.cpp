#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "runtime/npy.hpp"
#include "runtime/tiny_model.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

ProcessResult mlnc(Words words) {
    words.insert(words.begin(), MLN_PROGRAM);
    return run_process(words);
}

std::string output_of(const Words& words) {
    const ProcessResult result = mlnc(words);
    EXPECT_TRUE(result.succeeded()) << result.errors;
    EXPECT_EQ(result.errors, "");
    return result.output;
}

void expect_failure(const Words& words, int status, const std::string& message) {
    const ProcessResult result = mlnc(words);
    EXPECT_EQ(result.status, status) << message;
    EXPECT_EQ(result.output, "");
    EXPECT_THAT(result.errors, HasSubstr(message));
}

TEST(CommandLine, AnswersQuestionsAboutItself) {
    EXPECT_THAT(output_of({"--version"}), testing::StartsWith("mlnc "));
    EXPECT_THAT(output_of({"--help"}), HasSubstr("bench"));
    EXPECT_THAT(output_of({"build", "--help"}), HasSubstr("--dump-passes"));
    EXPECT_THAT(output_of({"opt", "--list"}), HasSubstr("LoopTiling\n"));
    EXPECT_TRUE(Json::parse(output_of({"opt", "--schema"})).contains("$schema"));
}

TEST(CommandLine, GivesStatusTwoForUsage) {
    expect_failure({}, 2, "Usage");
    expect_failure({"compile"}, 2, "compile");
    expect_failure({"run"}, 2, "see `mlnc run --help`");
    expect_failure({"opt"}, 2, "input is required");
    expect_failure({"build", "--emit", "ll,exe"}, 2, "exe");
    expect_failure({"build", "-O2"}, 2, "-O");
    expect_failure({"bench", "a.mln", "--threads", "-1"}, 2, "--threads");
    expect_failure({"bench", "a.mln", "--runs", "0"}, 2, "--runs");
    expect_failure({"bench", "a.mln", "--dim", "n=1", "-i", "a.npy"}, 2, "excludes");
}

class TinyCommand : public testing::Test {
protected:
    TinyCommand() {
        write_npy(x, view_of(DType::Float32, {2, 3}, std::vector<float>{1, 2, 3, 4, 5, 6}));
        write_npy(ids, view_of(DType::Int64, {2}, std::vector<int64_t>{2, 0}));
    }

    TemporaryFolder folder;
    std::string model = TinyModel{}.write(folder.path());
    std::string x = folder.path() / "x=1.npy", ids = folder.path() / "ids.npy", out = folder.path() / "out";
};

TEST_F(TinyCommand, RunTakesInputsByOrderOrByName) {
    for (const Words& inputs : {Words{x, ids}, Words{"ids=" + ids, "x=" + x}, Words{ids, "x=" + x}}) {
        std::filesystem::remove_all(out);
        EXPECT_THAT(output_of({"run", "-i", inputs[0], "-i", inputs[1], model, "-o", out, "--threads", "2"}),
                    HasSubstr("output_0.npy: \"y\", f32 [2, 3]\n"));
        EXPECT_THAT(values_of<float>(read_npy(out + "/output_0.npy")), ElementsAre(42, 46, 50, 8, 12, 16));
        EXPECT_THAT(values_of<int64_t>(read_npy(out + "/output_1.npy")), ElementsAre(1));
    }
    const Json result = Json::parse(output_of({"run", model, "-i", x, "-i", ids, "-o", out, "--json"}));
    EXPECT_EQ(result.at("outputs").at(0),
              (Json{{"name", "y"}, {"file", out + "/output_0.npy"}, {"dtype", "f32"}, {"shape", {2, 3}}}));
}

TEST_F(TinyCommand, RunGivesStatusOneAndWritesNothingForBadInput) {
    expect_failure({"run", out + ".mln"}, 1, "cannot read");
    expect_failure({"run", x}, 1, "not a .mln artifact");
    expect_failure({"run", model, "-o", out}, 1, "input 1 is \"ids\", i64 [batch]");
    expect_failure({"run", model, "-o", out, "-i", ids, "-i", x}, 1, "wrong type");
    expect_failure({"run", model, "-o", out, "-i", x, "-i", "idz=" + ids}, 1, "did you mean \"ids\"?");
    expect_failure({"run", model, "-o", out, "-i", "x=" + x, "-i", "x=" + x}, 1, "given twice");
    expect_failure({"run", model, "-o", x, "-i", x, "-i", ids}, 1, "cannot create the folder");

    std::string bytes = read_file(model);
    bytes[bytes.size() - 1536] = 1;
    write_file(model, bytes);
    expect_failure({"run", model, "-o", out, "-i", x, "-i", ids, "--check-weights"}, 1, "weights.bin differs");
    EXPECT_FALSE(std::filesystem::exists(out));
}

TEST_F(TinyCommand, BenchReportsTimesAndAProfile) {
    const Json result = Json::parse(
        output_of({"bench", model, "--dim", "batch=17", "--threads", "1", "--runs", "5", "--profile", "--json"}));
    EXPECT_LE(result.at("min_ms"), result.at("median_ms"));
    EXPECT_LE(result.at("median_ms"), result.at("max_ms"));
    EXPECT_GT(result.at("load_ms"), 0);
    EXPECT_EQ(result.at("runs"), 5);
    EXPECT_EQ(result.at("dimensions"), (Json{{"batch", 17}}));
    const Json& profile = result.at("profile");
    ASSERT_EQ(profile.size(), 2);
    EXPECT_EQ(profile[0].at("origins"), Json::array({"model.table", "model.add"}));
    EXPECT_EQ(profile[0].at("float_operations"), 51);
    EXPECT_EQ(profile[1].at("float_operations"), 7);

    const std::string text = output_of({"bench", model, "-i", x, "-i", ids, "--threads", "1", "--profile"});
    EXPECT_THAT(text, testing::AllOf(HasSubstr("batch=2"), HasSubstr("lookup  model.table, model.add\n")));
}

TEST_F(TinyCommand, BenchSeedsIndicesThatATableOfOneRowAccepts) {
    TinyModel{.table = {1, 2, 3}}.write(folder.path());
    EXPECT_THAT(output_of({"bench", model}), HasSubstr("batch=1"));
}

TEST_F(TinyCommand, BenchChecksDimensions) {
    expect_failure({"bench", model, "--dim", "batch=65"}, 1, "batch in 0..64");
    expect_failure({"bench", model, "--dim", "rows=1"}, 1, "it has batch");
    expect_failure({"bench", model, "--dim", "batch"}, 1, "write NAME=N");
}

}  // namespace
}  // namespace Mln
