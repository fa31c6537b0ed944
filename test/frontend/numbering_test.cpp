// The ids of an imported graph do not depend on the order in which a rule built its operands.
#include <gtest/gtest.h>

#include "frontend/import/builder.hpp"
#include "graph/text.hpp"

namespace Mln::Import {
namespace {

/// x * 2 - (x + 3), with either operand built first.
Tensor difference(const Tensor& x, bool left_first) {
    const Tensor first = left_first ? x * 2.0 : x + 3.0, second = left_first ? x + 3.0 : x * 2.0;
    return left_first ? first - second : second - first;
}

std::string text_with(bool left_first) {
    Builder builder;
    builder.begin_entrypoint("main");
    const Tensor x = builder.input("x", {DType::Float32, {3}}), taken = builder.input("taken", {DType::Bool});
    const Tensor outer = difference(x, left_first);
    const auto then_arm = [&] { return Tensors{difference(outer, left_first)}; };
    builder.output("y", builder.branch(taken, then_arm, [&] { return Tensors{x}; }).at(0));
    return text_of(builder.finish().graph);
}

TEST(Numbering, IgnoresTheOrderInWhichOperandsWereBuilt) {
    EXPECT_EQ(text_with(true), text_with(false));
}

}  // namespace
}  // namespace Mln::Import
