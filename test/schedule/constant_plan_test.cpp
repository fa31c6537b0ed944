// Where each layout of each constant lies among the weights.
#include "schedule/constant_plan.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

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

}  // namespace
}  // namespace Mln
