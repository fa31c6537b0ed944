// The memory plan, the constant plan, and what any good schedule has.
#include <mln/c/abi.h>

#include <random>

#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "loop/walk.hpp"
#include "ops/interpreter.hpp"
#include "schedule/constant_plan.hpp"
#include "schedule/memory_plan.hpp"
#include "schedule/tile_shape.hpp"

namespace Mln::Test {
namespace {

using Host::Storage;

const std::vector<CpuTraits> instruction_sets{{64, 32}, {32, 16}, {16, 32}};

Program lowered(const std::string& nodes) {
    return lower(parse("dimension n in 1..100 dimension m in 1..50 entrypoint main {" + nodes + "}"));
}

Program planned(const std::string& nodes) {
    Program program = lowered(nodes);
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

/// The workspace buffers that a statement names, each with whether the statement writes it.
using Uses = std::map<std::string, bool>;

bool writes(const Host::Statement& statement, const std::string& name) {
    if (const auto* call = std::get_if<Host::Call>(&statement.node))
        return name == call->scratch || name == call->arguments.back();
    const auto* copy = std::get_if<Host::Copy>(&statement.node);
    return copy && name == copy->to;
}

/// In running order. A loop's come twice, as its second round follows its first.
std::vector<Uses> uses_of(const Host::Function& function, const Host::Block& block) {
    std::vector<Uses> uses;
    const auto add = [&](const Host::Block& inner) {
        std::ranges::copy(uses_of(function, inner), back_inserter(uses));
    };
    for (const Host::Statement& statement : block) {
        if (const auto* loop = std::get_if<Host::While>(&statement.node))
            for (const Host::Block* part : {&loop->test, &loop->body, &loop->test, &loop->body, &loop->test})
                add(*part);
        uses.emplace_back();
        for (const std::string& name : Host::buffers_of(statement)) {
            auto buffer = std::ranges::find(function.buffers, name, &Host::Buffer::name);
            while (buffer->storage == Storage::View)
                buffer = std::ranges::find(function.buffers, buffer->source, &Host::Buffer::name);
            if (buffer->storage == Storage::Workspace) uses.back()[buffer->name] = writes(statement, name);
        }
    }
    return uses;
}

/// Plays the program on a workspace that remembers who last used each line. A buffer must find its own lines again.
void expect_no_overlap(const Program& program, const Sizes& dimensions) {
    const Host::Function& function = program.functions[0];
    const Sizes sizes = with_sizes(function, dimensions);
    ASSERT_LE(workspace(program, dimensions), bound_of(function.shared_bytes, program, function));
    std::vector<const Host::Buffer*> holders(workspace(program, dimensions) / MLN_ALIGNMENT);
    for (const Uses& together : uses_of(function, function.body)) {
        for (int round = 0; round < 2; ++round) {
            for (const auto& [name, written] : together) {
                const Host::Buffer& buffer = *std::ranges::find(function.buffers, name, &Host::Buffer::name);
                const int64_t begin = buffer.place->evaluate(sizes);
                const int64_t end = begin + bytes_of(buffer.dtype, buffer.shape).evaluate(sizes);
                ASSERT_EQ(begin % MLN_ALIGNMENT, 0);
                for (int64_t line = begin / MLN_ALIGNMENT; line * MLN_ALIGNMENT < end; ++line) {
                    if (written && round == 0) holders.at(line) = &buffer;
                    ASSERT_TRUE(holders.at(line) == &buffer) << holders[line]->name << " overwrites " << name;
                }
            }
        }
    }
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
        const Program program = planned(random_nodes(seed));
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

TEST(MemoryPlan, AChainNeedsTwoBuffersOfItsActualSize) {
    std::string nodes = "%1 = CIRCLEINPUT(shape = [n, 16])";
    for (int id = 2; id < 20; ++id) nodes += fmt::format(" %{} = TANH(%{})", id, id - 1);
    const Program program = planned(nodes + " %20 = CIRCLEOUTPUT(%19)");
    for (const int64_t n : {1, 7, 100}) EXPECT_EQ(workspace(program, {{"n", n}}), 2 * n * 64);
    EXPECT_EQ(bound_of(program.functions[0].shared_bytes, program, program.functions[0]), 2 * 100 * 64);
}

TEST(MemoryPlan, AnOutputIsComputedInPlaceAndRepeatedFromThere) {
    const Program program =
        planned("%1 = CIRCLEINPUT(shape = [n]) %2 = EXP(%1) %3 = CIRCLEOUTPUT(%2) %4 = CIRCLEOUTPUT(%2)");
    EXPECT_EQ(program.functions[0].shared_bytes, 0);
}

TEST(ConstantPlan, StoresEachLayoutOfAValueOnce) {
    const auto kernel = [](const char* name, const char* packing) {
        return fmt::format("kernel {}(constant w: f32[5, 3] {}, output y: f32[]) {{ y[] = w[0, 0] }}\n", name, packing);
    };
    Program program =
        parse_program("program\n" + kernel("a", "packed([k, j] -> [j, k] of [3, 5])") +
                      kernel("renamed", "packed([p, q] -> [q, p] of [3, 5])") +
                      kernel("mirrored", "packed([k, j] -> [2 - j, k] of [3, 5])") + kernel("plain", "") + R"(
        function main {
            output y: f32[] at 0 of "y"
            constant first: f32[3, 5] of "%1"
            constant second: f32[3, 5] of "%2"
            constant unused: f32[3, 5] of "%3"
            call a(first, y)  call renamed(first, y)  call mirrored(first, y)
            call a(second, y)  call plain(second, y)  call plain(second, y)
        })");
    const ConstantPlan plan = plan_constants(program);
    verify(program);
    const auto describe = [](const PlacedConstant& each) {
        return fmt::format("{}{} at {}", each.source, each.layout.packing ? " packed" : "", each.offset);
    };
    EXPECT_EQ(join_as(plan.constants, describe), "%1 packed at 0, %1 packed at 64, %2 packed at 128, %2 at 192");
    EXPECT_EQ(plan.bytes, 256);

    const Host::Function& function = program.functions[0];
    std::vector<int64_t> places;
    for (const Host::Statement& call : function.body)
        places.push_back(
            std::ranges::find(function.buffers, Host::buffers_of(call)[0], &Host::Buffer::name)->place->evaluate({}));
    EXPECT_THAT(places, testing::ElementsAre(0, 0, 64, 128, 192, 192));
}

TEST(BestTile, FitsTheRegistersAndUsesMostOfThem) {
    for (const CpuTraits& cpu : instruction_sets) {
        const int64_t lanes = cpu.lanes(DType::Float32);
        for (const int64_t rows : {1, 2, 7, 17, 49, 1024}) {
            for (const int64_t columns : {1, 7, 17, 64, 1000}) {
                SCOPED_TRACE(fmt::format("{} x {} in {} lanes", rows, columns, lanes));
                const TileShape tile = best_tile({rows, columns}, 256, lanes, cpu);
                const int64_t vectors = tile.columns / lanes, accumulators = tile.rows * vectors;
                EXPECT_EQ(tile.columns % lanes, 0);
                EXPECT_LE(tile.rows, rows);
                EXPECT_LT(tile.columns, columns + lanes);
                EXPECT_GE(accumulators, rows == 1024 && columns == 1000 ? cpu.vector_registers / 2 : 1);
                EXPECT_LE(accumulators + std::min(tile.rows, vectors) + 1, cpu.vector_registers);
            }
        }
    }
}

std::set<Binding> bindings_in(const Kernel& kernel) {
    std::set<Binding> bindings;
    walk(kernel.body, [&](const Statement& statement) {
        if (const auto* loop = statement.as<Loop>()) bindings.insert(loop->binding);
    });
    return bindings;
}

Kernel scheduled(const std::string& nodes, const CpuTraits& cpu) {
    Recorder<Kernel> recorder(lowered(nodes).kernels.at(0));
    schedule_for_cpu(recorder, cpu);
    verify(recorder.ir());
    return recorder.ir();
}

TEST(CpuStrategy, AMatmulIsPackedUnrolledVectorisedAndParallel) {
    for (const CpuTraits& cpu : instruction_sets) {
        const Kernel kernel = scheduled(R"(%1 = CIRCLEINPUT(shape = [n, 256]) %2 = WEIGHT(key = "w", shape = [384, 256])
                                           %3 = FULLY_CONNECTED(%1, %2) %4 = CIRCLEOUTPUT(%3))",
                                        cpu);
        EXPECT_THAT(bindings_in(kernel), testing::IsSupersetOf({Binding::Vector, Binding::Unroll, Binding::Parallel}));
        EXPECT_TRUE(kernel.arguments[1].packing) << text_of(kernel);
    }
}

TEST(CpuStrategy, ThreadsShareOneImageOfABoundedBatch) {
    for (CpuTraits cpu : instruction_sets) {
        cpu.l2_bytes = 1 << 20;
        const Kernel kernel = scheduled(R"(%1 = CIRCLEINPUT(shape = [n, 56, 56, 64])
            %2 = WEIGHT(key = "w", shape = [64, 3, 3, 64]) %3 = CONV_2D(%1, %2) %4 = CIRCLEOUTPUT(%3))",
                                        cpu);
        int64_t tasks = 1;
        for (const Loop* loop : parallel_nest(*kernel.body.back().as<Loop>()))
            tasks *= loop->extent().evaluate({{"n", 1}});
        EXPECT_GE(tasks, 16) << text_of(kernel);
    }
}

TEST(CpuStrategy, TheStagesOfAStepAreVectorisedButTooSmallForThreads) {
    const Kernel kernel = scheduled(R"(%1 = CIRCLEINPUT(shape = [1, n, 128]) %2 = WEIGHT(key = "w", shape = [512, 128])
        %3 = WEIGHT(key = "r", shape = [512, 128]) %4 = WEIGHT(key = "b", shape = [512])
        %5 = CIRCLEINPUT(shape = [1, 128]) %6 = UNIDIRECTIONAL_SEQUENCE_LSTM(%1, %2, %3, %4, %5, %5)
        %7 = CIRCLEOUTPUT(%6))",
                                    instruction_sets[0]);
    EXPECT_TRUE(kernel.arguments[1].packing && kernel.arguments[2].packing) << text_of(kernel);
    const auto steps = std::ranges::find(kernel.body, "for", type_of);
    ASSERT_NE(steps, kernel.body.end());
    for (const Statement& stage : steps->as<Loop>()->body) {
        if (!stage.as<Loop>()) continue;
        EXPECT_THAT(bindings_in({.body = {stage}}), testing::Contains(Binding::Vector));
        EXPECT_THAT(bindings_in({.body = {stage}}), testing::Not(testing::Contains(Binding::Parallel)));
    }
}

TEST(CpuStrategy, LittleWorkWakesNoThreads) {
    const Kernel kernel =
        scheduled("%1 = CIRCLEINPUT(shape = [3, 67]) %2 = RELU(%1) %3 = CIRCLEOUTPUT(%2)", instruction_sets[0]);
    EXPECT_TRUE(bindings_in(kernel).contains(Binding::Vector));
    EXPECT_FALSE(bindings_in(kernel).contains(Binding::Parallel));
}

}  // namespace
}  // namespace Mln::Test
