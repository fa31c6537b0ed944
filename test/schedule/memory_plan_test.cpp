#include "schedule/memory_plan.hpp"

#include <mln/c/abi.h>

#include <algorithm>
#include <random>

#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "loop/transformations/common.hpp"
#include "loop/verify.hpp"
#include "ops/interpreter.hpp"
#include "schedule/cpu_strategy.hpp"
#include "schedule/kernel_use.hpp"

namespace Mln::Test {
namespace {

using Host::Storage;

Program planned(const std::string& nodes, bool is_scheduled = false) {
    Program program = lower(parse("dimension n in 1..100 dimension m in 1..50 entrypoint main {" + nodes + "}"));
    for (Kernel& kernel : program.kernels) {
        Recorder<Kernel> recorder(kernel);
        if (is_scheduled) schedule_for_cpu(recorder, {64, 32});
        kernel = recorder.ir();
    }
    plan_memory(program);
    verify(program);
    return program;
}

Sizes with_sizes(const Host::Function& function, Sizes sizes) {
    for (const Host::Size& size : function.sizes) sizes[size.name] = size.value.evaluate(sizes);
    return sizes;
}

int64_t workspace(const Program& program, const Sizes& sizes) {
    return program.functions[0].shared_bytes.evaluate(with_sizes(program.functions[0], sizes));
}

/// Plays a function, stage by stage, on a workspace that remembers who last wrote each line. A buffer must find its
/// own lines again, and those of one stage must lie apart.
class Player {
public:
    static constexpr int64_t workers = 3;

    Player(const Program& program, const Sizes& dimensions)
        : program_(program), function_(program.functions[0]), sizes_(with_sizes(function_, dimensions)) {
        holders_.resize((function_.shared_bytes + workers * function_.worker_bytes).evaluate(sizes_) / MLN_ALIGNMENT);
    }

    /// A loop runs twice, as its second round follows its first.
    void play(const Host::Block& block) {
        for (const Host::Statement& statement : block) {
            if (const auto* loop = std::get_if<Host::While>(&statement.node))
                for (const Host::Block* part : {&loop->test, &loop->body, &loop->test, &loop->body, &loop->test})
                    play(*part);
            if (const auto* call = std::get_if<Host::Call>(&statement.node)) play(*call);
            if (const auto* copy = std::get_if<Host::Copy>(&statement.node)) {
                expect_held(extent_of(copy->from));
                hold(extent_of(copy->to));
            }
        }
    }

private:
    struct Extent {
        std::string owner;
        int64_t begin = 0, bytes = 0;
    };

    /// It is empty outside the workspace.
    Extent extent_of(const std::string& name) const {
        const Host::Buffer& buffer = *std::ranges::find(function_.buffers, name, &Host::Buffer::name);
        if (buffer.storage == Storage::View) return extent_of(buffer.source);
        if (buffer.storage != Storage::Workspace) return {};
        return {name, buffer.place->evaluate(sizes_), bytes_of(buffer.dtype, buffer.shape).evaluate(sizes_)};
    }

    void hold(const Extent& extent) {
        ASSERT_EQ(extent.begin % MLN_ALIGNMENT, 0);
        for (int64_t at = 0; at < extent.bytes; at += MLN_ALIGNMENT)
            holders_.at((extent.begin + at) / MLN_ALIGNMENT) = extent.owner;
    }

    void expect_held(const Extent& extent) const {
        for (int64_t at = 0; at < extent.bytes; at += MLN_ALIGNMENT)
            ASSERT_EQ(holders_.at((extent.begin + at) / MLN_ALIGNMENT), extent.owner);
    }

    void play(const Host::Call& call) {
        const Kernel& kernel = *std::ranges::find(program_.kernels, call.kernel, &Kernel::name);
        const int64_t own_bytes = scratch_of(kernel).worker_bytes.evaluate(sizes_);
        const int64_t own_start = (function_.shared_bytes + function_.worker_bytes).evaluate(sizes_) - own_bytes;
        const std::map<std::string, Extent> extents = extents_of(call, kernel);
        for (const Statement& stage : kernel.body) {
            std::vector<Extent> read, written{{"workers", own_start, workers * own_bytes}};
            const std::set<std::string> targets = buffers_written({&stage, 1});
            for (const std::string& name : buffers_accessed(stage))
                if (extents.contains(name)) (targets.contains(name) ? written : read).push_back(extents.at(name));
            for (const Extent& each : read) expect_held(each);
            for (const Extent& each : written) hold(each);
            for (const Extent& each : written) expect_held(each);
            // Of the operators here, only these may write a result over its operand.
            const bool may_overwrite =
                kernel.name.starts_with("abs") || kernel.name.starts_with("add") || kernel.name.starts_with("softmax");
            for (const Extent& each : read) {
                const auto replaces = [&](const Extent& result) {
                    return may_overwrite && result.begin == each.begin && result.bytes == each.bytes;
                };
                if (std::ranges::none_of(written, replaces)) expect_held(each);
            }
        }
    }

    /// Of the arguments, and the temporaries that pass from stage to stage.
    std::map<std::string, Extent> extents_of(const Host::Call& call, const Kernel& kernel) const {
        std::map<std::string, Extent> extents;
        for (size_t i = 0; i < call.arguments.size(); ++i)
            extents[kernel.arguments[i].name] = extent_of(call.arguments[i]);
        for (const Statement& statement : kernel.body) {
            const auto* allocate = statement.as<Allocate>();
            if (!allocate || allocate->buffer.space != MemorySpace::Global) continue;
            const KernelBuffer& buffer = allocate->buffer;
            const Index begin = extent_of(call.scratch).begin + scratch_of(kernel).offsets.at(statement.id);
            extents[buffer.name] = {buffer.name, begin.evaluate(sizes_),
                                    bytes_of(buffer.dtype, buffer.shape).evaluate(sizes_)};
        }
        return extents;
    }

    const Program& program_;
    const Host::Function& function_;
    Sizes sizes_;
    std::vector<std::string> holders_;
};

void expect_no_overlap(const Program& program, const Sizes& dimensions) {
    const Host::Function& function = program.functions[0];
    ASSERT_LE(workspace(program, dimensions), bound_of(function.shared_bytes, program, function));
    Player(program, dimensions).play(function.body);
}

/// Matrices whose extents cross as the dimensions vary, read again at random distances, some through views.
std::string random_nodes(unsigned seed) {
    std::mt19937 random(seed);
    std::string nodes =
        "%1 = CIRCLEINPUT(shape = [n, 3]) %2 = CIRCLEINPUT(shape = [m, 3]) %3 = CIRCLEINPUT(shape = [17, 3])";
    std::vector<std::pair<std::string, std::string>> shapes{{}, {"n", "3"}, {"m", "3"}, {"17", "3"}};
    while (shapes.size() < 24) {
        const size_t id = shapes.size(), a = 1 + random() % (id - 1), b = 1 + random() % (id - 1);
        const auto [rows, columns] = shapes[a];
        if (columns == shapes[b].second) {
            nodes += fmt::format(" %{} = BATCH_MATMUL(%{}, %{}, adjoint_right = 1)", id, a, b);
            shapes.emplace_back(rows, std::string(shapes[b].first));
        } else if (random() % 2 == 0) {
            nodes += fmt::format(" %{} = RESHAPE(%{}, shape = [{}, {}])", id, a, columns, rows);
            shapes.emplace_back(columns, rows);
        } else {
            nodes += fmt::format(" %{} = SOFTMAX(%{})", id, a);
            shapes.emplace_back(rows, columns);
        }
    }
    return nodes + " %24 = CIRCLEOUTPUT(%23)";
}

TEST(MemoryPlan, LiveBuffersNeverOverlap) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        const Program program = planned(random_nodes(seed), seed % 3 == 0);
        SCOPED_TRACE(text_of(program.functions[0]));
        for (const int64_t n : {1, 17, 100})
            for (const int64_t m : {1, 7, 50}) expect_no_overlap(program, {{"n", n}, {"m", m}});
    }
}

TEST(MemoryPlan, ValuesOutliveALoopThatDoesNotUseThem) {
    const Program program = planned(R"(
        %1 = CIRCLEINPUT(shape = [n]) %2 = EXP(%1) %3 = NEG(%1)
        %4 = WHILE(%3) {
            %5 = CIRCLEINPUT(shape = [n]) %6 = SUM(%5, axes = [0]) %7 = CAST(%6, dtype = "bool") %8 = CIRCLEOUTPUT(%7)
        } {
            %9 = CIRCLEINPUT(shape = [n]) %10 = SOFTMAX(%9) %11 = ABS(%10) %12 = CIRCLEOUTPUT(%11)
        }
        %13 = ADD(%2, %4) %14 = CIRCLEOUTPUT(%13))");
    for (const int64_t n : {1, 17, 100}) expect_no_overlap(program, {{"n", n}, {"m", 1}});
}

Program chain_of(const std::string& opcode, const std::string& attributes = "") {
    std::string nodes = "%1 = CIRCLEINPUT(shape = [n, 16])";
    for (int id = 2; id < 20; ++id) nodes += fmt::format(" %{} = {}(%{}{})", id, opcode, id - 1, attributes);
    return planned(nodes + " %20 = CIRCLEOUTPUT(%19)");
}

TEST(MemoryPlan, AChainNeedsTwoBuffersOfItsActualSize) {
    const Program program = chain_of("REVERSE_V2", ", axes = [1]");
    for (const int64_t n : {1, 7, 100}) EXPECT_EQ(workspace(program, {{"n", n}}), 2 * n * 64);
    EXPECT_EQ(bound_of(program.functions[0].shared_bytes, program, program.functions[0]), 2 * 100 * 64);
    EXPECT_EQ(live_bytes(program).at(0), 2 * 100 * 64);
}

TEST(MemoryPlan, AnElementwiseChainWorksInOneBuffer) {
    const Program program = chain_of("TANH");
    for (const int64_t n : {1, 7, 100}) EXPECT_EQ(workspace(program, {{"n", n}}), n * 64);
    EXPECT_EQ(live_bytes(program).at(0), 2 * 100 * 64);
}

TEST(MemoryPlan, AResultOverwritesOnlyWhatHasBeenReadForTheLastTime) {
    const auto overwrites = [](const std::string& body) {
        const std::string head = "kernel k(x: f32[8], output y: f32[8]) { ";
        return !use_of(parse_kernel(head + body + " }")).overwrites.empty();
    };
    EXPECT_TRUE(overwrites("map i in 0..8 { let a = x[i]  y[i] = a * x[i] }"));
    EXPECT_TRUE(overwrites("allocate t: f32[]  t[] = x[7]  map i in 0..8 { y[i] = x[i] - t[] }"));
    EXPECT_FALSE(overwrites("map i in 0..8 { y[i] = x[7 - i] }"));
    EXPECT_FALSE(overwrites("map i in 0..8 { y[i] = x[i] - x[0] }"));
    EXPECT_FALSE(overwrites("map i in 0..8 { y[i] = 1.0  y[i] += x[i] }"));
    EXPECT_FALSE(overwrites("map i in 0..8 { y[i] = x[i] }  map j in 0..8 { y[j] += x[j] }"));
    EXPECT_FALSE(overwrites("for t in 0..2 { map i in 0..8 { y[i] = 2.0 * x[i] } }"));
}

TEST(MemoryPlan, ScratchReplacesOnlyWhatIsConvertedSlabBySlab) {
    const auto converts = [](const std::string& stage, const std::string& last) {
        const std::string text = fmt::format(
            "kernel k(x: f32[4, 8], output y: f32[4, 8]) {{ allocate u: f32[4, 8] allocate t: f32[4, 8] {} "
            "map i in 0..4 {{ map j in 0..8 {{ y[i, j] = {} }} }} }}",
            stage, last);
        return use_of(parse_kernel(text)).converted.has_value();
    };
    const auto through_copy = [](const std::string& read, const std::string& written, const std::string& loop = "map") {
        return fmt::format(
            "{} r in 0..4 {{ allocate c: f32[8] private  map a in 0..8 {{ c[a] = {} }} "
            "map b in 0..8 {{ {} = c[7 - b] }} }}",
            loop, read, written);
    };
    EXPECT_TRUE(converts(through_copy("x[r, a]", "u[r, b]"), "u[i, j]"));
    EXPECT_FALSE(converts(through_copy("x[r, a]", "u[r, b]"), "u[i, j] + x[i, j]"));
    EXPECT_FALSE(converts(through_copy("x[3 - r, a]", "u[r, b]"), "u[i, j]"));
    EXPECT_FALSE(converts(through_copy("x[r, a] + x[0, a]", "u[r, b]"), "u[i, j]"));
    EXPECT_FALSE(converts(through_copy("x[r, a]", "u[3 - r, b]"), "u[i, j]"));
    EXPECT_FALSE(converts(through_copy("x[r, a]", "u[r, b]", "for"), "u[i, j]"));
    EXPECT_FALSE(converts("map r in 0..4 { map b in 0..8 { u[r, b] = x[r, 7 - b] } }", "u[i, j]"));
    // The second temporary does not start where the scratch does.
    EXPECT_FALSE(converts(through_copy("x[r, a]", "t[r, b]") + " u[0, 0] = 1.0", "t[i, j] + u[0, 0]"));
}

// The copy lives with `a` and then with `c`, and `b` only with `a`. Largest first, the copy ends up above `a` and `b`.
TEST(MemoryPlan, ASmallerBufferGoesBelowWhereLargestFirstFails) {
    Program program = parse_program(R"(program
        kernel start(output a: u8[108800]) { a[0] = a[1] }
        kernel widen(a: u8[108800], output b: u8[123968]) { allocate t: u8[12160]  t[0] = a[0]  b[0] = t[0] + a[1] }
        kernel reduce_b(b: u8[123968], output y: u8[2]) {
            map i in 0..2 parallel { allocate t: u8[12544]  t[0] = b[i]  y[i] = t[0] }
        }
        kernel through_copy(a: u8[108800], output c: u8[127808]) {
            allocate copy: u8[96192]
            copy[0] = a[0]
            map i in 0..2 parallel { allocate t: u8[21056]  t[0] = copy[i]  c[i] = t[0] }
        }
        function main {
            output y: u8[2] at 0 of "y"
            workspace a: u8[108800]  workspace b: u8[123968]  workspace c: u8[127808]
            call start(a)  call widen(a, b)  call reduce_b(b, y)  call through_copy(a, c)
        })");
    plan_memory(program);
    expect_no_overlap(program, {});
    EXPECT_LE(workspace(program, {}) + 21056, 108800 + 123968 + 21056);
}

TEST(MemoryPlan, AnOutputIsComputedInPlaceAndRepeatedFromThere) {
    const Program program =
        planned("%1 = CIRCLEINPUT(shape = [n]) %2 = EXP(%1) %3 = CIRCLEOUTPUT(%2) %4 = CIRCLEOUTPUT(%2)");
    EXPECT_EQ(program.functions[0].shared_bytes, 0);
}

}  // namespace
}  // namespace Mln::Test
