#include "artifact/c_header.hpp"

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/lexer.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

using testing::HasSubstr;

Metadata model(std::string name, std::vector<Metadata::Port> inputs, std::vector<Dimension> dimensions = {}) {
    return {.name = std::move(name),
            .triple = "x86_64-linux-gnu",
            .dimensions = std::move(dimensions),
            .weight_bytes = 100,
            .entrypoints = {{"forward", std::move(inputs), {{"y", DType::Float16, {5}}}, 64, 5'000'000'000, 128}}};
}

/// Compiles the models' headers strictly as C99 and as C++, and checks that the C expressions have these values.
void expect_values(const std::vector<Metadata>& models, const std::vector<std::pair<std::string, int64_t>>& values) {
    const TemporaryFolder folder;
    std::string source, expected;
    for (const Metadata& metadata : models) {
        write_file(folder.path() / (metadata.name + ".h"), c_header(metadata));
        source += fmt::format("#include \"{0}.h\"\n#include \"{0}.h\"\n", metadata.name);
    }
    source += "#include <stdio.h>\nint64_t at[] = {2, 64};\nint main(void) {\n";
    for (const auto& [expression, value] : values) {
        source += fmt::format("printf(\"{0} = %lld\\n\", (long long)({0}));\n", expression);
        expected += fmt::format("{} = {}\n", expression, value);
    }
    const Path file = folder.path() / "main.c", program = folder.path() / "main";
    write_file(file, source + "return 0;\n}\n");
    for (const auto& [compiler, language, standard] :
         {std::array{MLN_CC, "-xc", "-std=c99"}, std::array{MLN_CXX, "-xc++", "-std=c++11"}}) {
        const ProcessResult compiled = run_process(
            {compiler, language, standard, "-pedantic", "-Wall", "-Wextra", "-Werror", file, "-o", program});
        ASSERT_TRUE(compiled.succeeded()) << compiled.errors;
        EXPECT_EQ(run_process({program}).output, expected);
    }
}

TEST(CHeader, GivesPositionsBoundsAndSizes) {
    const Metadata net = model("net",
                               {{"image", DType::Float32, {parse_index("batch"), 3, parse_index("h")}},
                                {"floor", DType::Int8, {parse_index("(batch - 5) / 2 + 2 + (batch - 7) % 4")}},
                                {"clip", DType::Int8, {parse_index("min(h, 40) + max(batch, 3)")}},
                                {"nibbles", DType::Int4, {7}}},
                               {{"batch", 1, 8}, {"h", 32, 96, 32}});
    expect_values({net}, {{"NET_WEIGHT_BYTES", 100},
                          {"NET_DIMENSION_COUNT", 2},
                          {"NET_DIM_H", 1},
                          {"NET_DIM_H_MIN", 32},
                          {"NET_DIM_H_MAX", 96},
                          {"NET_DIM_H_MULTIPLE_OF", 32},
                          {"NET_FORWARD_INPUT_COUNT", 4},
                          {"NET_FORWARD_INPUT_CLIP", 2},
                          {"NET_FORWARD_INPUT_IMAGE_BYTES", 4 * 8 * 3 * 96},
                          {"NET_FORWARD_INPUT_NIBBLES_BYTES", 4},
                          {"NET_FORWARD_OUTPUT_Y_BYTES", 10},
                          {"NET_FORWARD_STATE_BYTES", 64},
                          {"NET_FORWARD_WORKSPACE_BYTES(1 + 2)", 5'000'000'384},
                          {"net_forward_input_bytes(NET_FORWARD_INPUT_IMAGE, at)", 4 * 2 * 3 * 64},
                          {"net_forward_input_bytes(NET_FORWARD_INPUT_FLOOR, at)", -2 + 2 + 3},
                          {"net_forward_input_bytes(NET_FORWARD_INPUT_CLIP, at)", 43},
                          {"net_forward_output_bytes(NET_FORWARD_OUTPUT_Y, at)", 10}});
    EXPECT_THAT(c_header(net), HasSubstr("/* inputs[0]: \"image\", f32 [batch, 3, h] */"));
}

TEST(CHeader, KeepsNamesAsTextAndMacrosApart) {
    Metadata net =
        model("net", {{"a.b"}, {"A_b"}, {"a_b_bytes"}, {"count"}, {""}, {"*/ int /*/"}, {"end?\?/\n\\"}, {"größe"}},
              {{"n"}, {"n_max"}});
    net.cpus = {"*/"};
    expect_values({net}, {{"NET_FORWARD_INPUT_A_B", 0},
                          {"NET_FORWARD_INPUT_A_B_2", 1},
                          {"NET_FORWARD_INPUT_A_B_BYTES", 4},
                          {"NET_FORWARD_INPUT_A_B_BYTES_2", 2},
                          {"NET_FORWARD_INPUT_COUNT", 8},
                          {"NET_FORWARD_INPUT_COUNT_2", 3},
                          {"NET_FORWARD_INPUT_UNNAMED", 4},
                          {"NET_FORWARD_INPUT_INT", 5},
                          {"NET_DIM_N_MAX_2", 1}});
}

TEST(CHeader, SharesAProgramWithAnother) {
    expect_values({model("one", {}), model("two", {{"x"}})},
                  {{"ONE_FORWARD_INPUT_COUNT", 0}, {"TWO_FORWARD_INPUT_COUNT", 1}, {"MLN_ALIGNMENT", 64}});
}

}  // namespace
}  // namespace Mln
