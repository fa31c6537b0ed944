// What any good schedule for a CPU has.
#include "schedule/cpu_strategy.hpp"

#include "graph/lower.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "loop/walk.hpp"
#include "ops/interpreter.hpp"
#include "schedule/choices.hpp"
#include "schedule/tile_shape.hpp"

namespace Mln::Test {
namespace {

const std::vector<CpuTraits> instruction_sets{{64, 32}, {32, 16}, {16, 32}};

Program lowered(const std::string& nodes) {
    return lower(parse("dimension n in 1..100 dimension m in 1..50 entrypoint main {" + nodes + "}"));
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

TEST(BestTile, IsTallerWhereThePanelComesFromTheSecondCache) {
    CpuTraits cpu{32, 13};
    cpu.l1_bytes = 32 << 10;
    cpu.l2_bytes = 512 << 10;
    EXPECT_EQ(best_tile({98, 64}, 192, 8, cpu), (TileShape{2, 32}));
    EXPECT_EQ(best_tile({98, 64}, 384, 8, cpu), (TileShape{5, 16}));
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

TEST(CpuStrategy, CutsAReductionIfTwoOfItsPanelsDoNotFitTheSecondCache) {
    CpuTraits cpu{32, 16};
    cpu.l2_bytes = 512 << 10;
    const auto parts_at = [&](int64_t depth) {
        const Program program = lowered(fmt::format(R"(%1 = CIRCLEINPUT(shape = [196, {0}])
            %2 = WEIGHT(key = "w", shape = [768, {0}]) %3 = FULLY_CONNECTED(%1, %2) %4 = CIRCLEOUTPUT(%3))",
                                                    depth));
        Recorder<Kernel> recorder(program.kernels.at(0));
        Choices choices;
        schedule_with_choices(recorder, cpu, choices);
        const auto point = std::ranges::find(choices.points(), "depth-parts.1", &ChoicePoint::name);
        return point == choices.points().end() ? "no choice" : point->taken;
    };
    EXPECT_EQ(parts_at(2048), "1");
    EXPECT_EQ(parts_at(3072), "4");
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
