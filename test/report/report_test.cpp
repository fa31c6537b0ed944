#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "loop/transformations.hpp"
#include "ops/interpreter.hpp"
#include "report/cost.hpp"
#include "report/dumps.hpp"

namespace Mln::Test {
namespace {

namespace fs = std::filesystem;

const Index n = Index::variable("n");

Index operations(const std::string& first, const std::string& second, const std::string& node) {
    const std::string text = fmt::format(
        "dimension n in 1..9 entrypoint main {{ %1 = CIRCLEINPUT(shape = {}) %2 = CIRCLEINPUT(shape = {}) %3 = {} }}",
        first, second, node);
    return float_operations(lower(parse(text)).kernels.at(0));
}

TEST(Cost, CountsFloatOperationsInTermsOfDimensions) {
    EXPECT_EQ(operations("[n, 7]", "[5, 7]", "FULLY_CONNECTED(%1, %2)"), 2 * n * 5 * 7);
    EXPECT_EQ(operations("[n, 4, 4, 6]", "[8, 3, 3, 3]", "CONV_2D(%1, %2, padding = [1, 1, 1, 1])"),
              2 * n * 4 * 4 * 8 * 3 * 3 * 3);
    EXPECT_EQ(operations("[n, 1]", "[7]", "ADD(%1, %2)"), n * 7);
    EXPECT_EQ(operations("[n, 7]", "[]", "EXP(%1)"), n * 7);
    EXPECT_EQ(operations("[n, 7]", "[]", "MEAN(%1, axes = [1])"), n * 8);
    EXPECT_EQ(operations("[n, 7]", "[]", "TRANSPOSE(%1, permutation = [1, 0])"), 0);
    EXPECT_EQ(operations("[n, 7], dtype = \"i32\"", "[]", "SUM(%1, axes = [1])"), 0);
}

TEST(Cost, AProductCountsTheSameInAnyFormat) {
    const auto count = [](const std::string& step) {
        return float_operations(parse_kernel(fmt::format(
            "kernel k(x: f32[8], q: i8[8], constant w: i8[8], constant s: f32[1], output y: f32[1], output z: i32[1]) "
            "{{ reduce k in 0..8 {{ {} }} }}",
            step)));
    };
    EXPECT_EQ(count("y[0] += x[k] * (f32(w[k]) * s[0] + s[0])"), 2 * 8);
    EXPECT_EQ(count("z[0] += i32(q[k]) * i32(w[k])"), 2 * 8);
    EXPECT_EQ(count("y[0] += x[k] * (f32(q[k]) * s[0])"), 3 * 8);
}

TEST(Cost, ATermMayHoldSeveralProducts) {
    const Kernel kernel = parse_kernel(R"(kernel k(x: f32[8], w: f32[8], output y: f32[1]) {
        reduce k in 0..8 { y[0] += (x[k] + w[k]) * (x[0] + w[0]) + x[k] * w[k] } })");
    EXPECT_EQ(product_operations(kernel), 4 * 8);
    EXPECT_EQ(float_operations(kernel), 6 * 8);
}

const char* const branching = R"(kernel k(x: f32[8], output y: f32[8]) {
    #1 map i in 0..8 { if i >= 4 { y[i] = -x[i] } else { y[i] = exp(x[i] * x[i]) + 1.0 } } })";

TEST(Cost, ABranchIsItsDearerArm) {
    EXPECT_EQ(float_operations(parse_kernel(branching)), 8 * 3);
}

std::set<std::string> entries_in(const Path& folder) {
    std::set<std::string> names;
    for (const Path& entry : fs::recursive_directory_iterator(folder)) names.insert(entry.lexically_relative(folder));
    return names;
}

TEST(Dumps, AreNumberedByPassAndByStep) {
    const TemporaryFolder temporary;
    const Path folder = temporary.path() / "new";
    Dumps dumps(folder);
    dumps.after_pass("load", [] { return "first"; });
    dumps.after_pass("lower", [] { return "second"; });
    Recorder<Kernel> recorder(parse_kernel(branching));
    dumps.follow(recorder);
    recorder.apply(OMPTransform{1});
    EXPECT_THAT(entries_in(folder), testing::ElementsAre("00-load.ir", "01-lower.ir", "kernels", "kernels/k",
                                                         "kernels/k/00-lowered.ir", "kernels/k/01-OMPTransform.ir"));
    EXPECT_EQ(read_file(folder / "01-lower.ir"), "second");
    EXPECT_EQ(read_file(folder / "kernels/k/01-OMPTransform.ir"),
              "// " + text_of(recorder.steps()[0]) + "\n" + text_of(recorder.ir()));
}

TEST(Dumps, StaleOnesGoAndOtherFilesStay) {
    const TemporaryFolder folder;
    for (const char* name :
         {"07-old.ir", "123-old.ir", "kernels/gone/00-lowered.ir", "kernels/kept/00-lowered.ir",
          "kernels/kept/notes.txt", "kernels/file", "mine.ir", "1-mine.ir", "07-old.txt", "other/00-load.ir"}) {
        fs::create_directories((folder.path() / name).parent_path());
        write_file(folder.path() / name, "");
    }
    const Dumps dumps(folder.path());
    EXPECT_THAT(entries_in(folder.path()),
                testing::UnorderedElementsAre("kernels", "kernels/kept", "kernels/kept/notes.txt", "kernels/file",
                                              "mine.ir", "1-mine.ir", "07-old.txt", "other", "other/00-load.ir"));
}

TEST(Dumps, CostNothingWithoutAFolder) {
    int printed = 0;
    Dumps().after_pass("load", [&] { return std::to_string(++printed); });
    EXPECT_EQ(printed, 0);
}

TEST(Report, TotalsOperationsAndCountsSteps) {
    const Metadata::Entrypoint entrypoint{.name = "forward",
                                          .inputs = {{"a \"b\" \xff", DType::Int8, {n, 3}}},
                                          .calls = {{"k", {"model.fc"}, 6 * n}, {"k", {}, 5}}};
    const Record record{.graph_steps = {{"DeadCode"}, {"FoldScale"}, {"DeadCode"}}};
    const auto report = nlohmann::json::parse(report_json({.name = "net", .entrypoints = {entrypoint}}, record));
    const auto& listed = report["entrypoints"][0];
    EXPECT_EQ(listed["inputs"].dump(), "[{\"dtype\":\"i8\",\"name\":\"a \\\"b\\\" \uFFFD\",\"shape\":[\"n\",3]}]");
    EXPECT_EQ(listed["float_operations"].dump(), "\"6 * n + 5\"");
    EXPECT_EQ(listed["calls"][1]["float_operations"].dump(), "5");
    EXPECT_EQ(report["graph"]["steps"].dump(), R"({"DeadCode":2,"FoldScale":1})");
}

}  // namespace
}  // namespace Mln::Test
