// Lowering keeps each distinct kernel once, and the bits of a NaN make a kernel distinct.
#include <gmock/gmock.h>

#include <bit>

#include "graph/lower.hpp"
#include "loop/recorded_hash.hpp"
#include "loop/text.hpp"
#include "ops/operators.hpp"

namespace Mln {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Adds each of two NaNs to the input. The text of a graph cannot give their bits.
Program adding(uint32_t first, uint32_t second) {
    Graph graph(builtin_operators());
    const RegionId region = graph.add_region();
    graph.add_entrypoint({.name = "f", .region = region});
    const auto append = [&](Node node) { return Value{graph.append(region, std::move(node))}; };
    const Value input = append({.opcode = Opcode::Input, .attributes = {{"shape", Shape{4}}}, .name = "x"});
    for (const uint32_t bits : {first, second}) {
        const std::vector<double> reals{std::bit_cast<float>(bits)};
        const Value fill = append({.opcode = Opcode::Const, .attributes = {{"shape", Shape{}}, {"reals", reals}}});
        const Value sum = append({.opcode = Opcode::Add, .operands = {input, fill}});
        append({.opcode = Opcode::Output, .operands = {sum}, .name = fmt::format("y{}", sum.node)});
    }
    return lower(graph);
}

TEST(NanBits, TellKernelsApart) {
    const Program program = adding(0x7FC00000, 0x7FC00001);
    ASSERT_EQ(program.kernels.size(), 2);
    EXPECT_THAT(text_of(program.kernels[0]), AllOf(HasSubstr("nan"), Not(HasSubstr("nan("))));
    EXPECT_THAT(text_of(program.kernels[1]), HasSubstr("nan(0x8000020000000)"));
}

TEST(NanBits, DoNotChangeWhatARecordCallsAKernel) {
    const std::string plain = structural_hash(adding(0x7FC00000, 0x7FC00000).kernels.at(0));
    for (const Program& program : {adding(0x7FC00001, 0x7FC00000), adding(0x7FC00000, 0x7FC00001)})
        EXPECT_THAT(recorded_hashes(program.kernels), testing::ElementsAre(plain, Not(plain)));
}

TEST(NanBits, EqualOnesShareAKernel) {
    EXPECT_EQ(adding(0x7FC00001, 0x7FC00001).kernels.size(), 1);
}

}  // namespace
}  // namespace Mln
