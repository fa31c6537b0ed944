// Which pages of the weights a process holds after a call.
#include <gtest/gtest.h>

#include <fstream>
#include <utility>

#include "driver/built.hpp"

namespace Mln::Test {
namespace {

constexpr int64_t matrix_kilobytes = 4096;

const char* const two_layers = R"(
entrypoint forward {
  %1 = CIRCLEINPUT(shape = [1, 1024])
  %2 = WEIGHT(key = "first", shape = [1024, 1024])
  %3 = FULLY_CONNECTED(%1, %2)
  %4 = WEIGHT(key = "second", shape = [1024, 1024])
  %5 = FULLY_CONNECTED(%3, %4)
  %6 = CIRCLEOUTPUT(%5)
})";

/// Of the artifacts that this process has mapped.
int64_t resident_kilobytes() {
    std::ifstream maps("/proc/self/smaps");
    int64_t total = 0;
    bool is_artifact = false;
    for (std::string line; std::getline(maps, line);) {
        is_artifact |= line.find("/model.mln") != std::string::npos;
        if (line.starts_with("Rss:") && std::exchange(is_artifact, false)) total += std::stoll(line.substr(4));
    }
    return total;
}

struct AfterCalls {
    std::vector<double> output;
    int64_t kilobytes;
};

/// The second call reads what the first released.
AfterCalls call_twice(const Graph& graph, PipelineOptions options, std::set<std::string> volatile_keys) {
    options.volatile_keys = std::move(volatile_keys);
    Runtime::Session session(build_model(compile_graph(graph, options), options), {.threads = 1});
    const std::vector inputs{random_array("x", {1, 1024})};
    run(session, inputs);
    std::vector<double> output = run(session, inputs).at(0).values;
    return {std::move(output), resident_kilobytes()};
}

/// The kernel maps a few pages around each one that is read, so the sizes are compared to a quarter of a matrix.
void expect_matrices(const AfterCalls& after, int64_t count) {
    EXPECT_GE(after.kilobytes, count * matrix_kilobytes - matrix_kilobytes / 4);
    EXPECT_LE(after.kilobytes, count * matrix_kilobytes + matrix_kilobytes / 4);
}

TEST(Volatile, OnlyThosePagesAreReleasedAndTheResultsStayTheSame) {
    const Graph graph = parse(two_layers);
    const AfterCalls retained = call_twice(graph, optimised(), {});
    expect_matrices(retained, 2);
    for (const auto& keys : std::vector<std::set<std::string>>{{"first"}, {"second"}, {"first", "second"}}) {
        const AfterCalls released = call_twice(graph, optimised(), keys);
        expect_matrices(released, 2 - std::ssize(keys));
        EXPECT_EQ(released.output, retained.output);
    }
}

TEST(Volatile, TheHostGivesUpWhatItCopiedToTheDevice) {
    const Graph graph = on_cuda(parse(two_layers));
    const AfterCalls released = call_twice(graph, simulated(), {"first", "second"});
    expect_matrices(released, 0);
    EXPECT_EQ(released.output, call_twice(graph, simulated(), {}).output);
}

}  // namespace
}  // namespace Mln::Test
