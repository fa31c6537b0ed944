// Rotary position embedding: pairs of elements along the last axis are turned by angles that tables give.
#include "ops/families.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

Types infer_rope(Inference& inference) {
    const std::string& mode = inference.node.text("mode");
    if (mode != "halves" && mode != "interleaved") fail("its mode is {}, not halves or interleaved", quote(mode));
    const Shape& input = ranked_at_least(inference, 0, 1);
    const Index& width = input.back();
    inference.require_equal(width, width / 2 * 2, "its last extent and the even number that pairs need");
    for (const size_t operand : {1, 2}) {
        const Shape& table = ranked_at_least(inference, operand, 1);
        if (table.back() != width)
            inference.require_equal(table.back(), width / 2, "the counts of angles in a table and of pairs");
        if (broadcast(inference, input, replace_tail(table, 1, {1})) != input)
            fail("its table {} is larger than its input {}", text_of(table), text_of(input));
    }
    return {{common_float_dtype(inference), input}};
}

std::vector<LazyTensor> lower_rope(Lowering& lowering) {
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const LazyTensor sines = lowering.kernel.view("sines", lowering.operands[1]);
    const LazyTensor cosines = lowering.kernel.view("cosines", lowering.operands[2]);
    const bool halves = lowering.node.text("mode") == "halves";
    const Index width = input.shape.back(), pairs = width / 2;
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Index& own = at.back();
        const auto turned = [&](const Index& pair, const Index& partner, Op op) {
            const auto entry = [&](const LazyTensor& table) {
                return table.broadcast(kernel, replace_tail(at, 1, {table.shape.back() == width ? own : pair}));
            };
            return compute(op, {input.element(kernel, at) * entry(cosines),
                                input.element(kernel, replace_tail(at, 1, {partner})) * entry(sines)});
        };
        if (halves)
            return kernel.choose(
                {pairs - 1 - own}, [&] { return turned(own, own + pairs, Op::Sub); },
                [&] { return turned(own - pairs, own - pairs, Op::Add); });
        return kernel.choose(
            {-(own % 2)}, [&] { return turned(own / 2, own / 2 * 2 + 1, Op::Sub); },
            [&] { return turned(own / 2, own / 2 * 2, Op::Add); });
    });
}

}  // namespace

Family rotary_operators() {
    // A pair is an element of each half (GPT-NeoX), or two neighbours (GPT-J). The tables broadcast, and have an angle
    // for each pair or for each element.
    return {{Opcode::RoPE,
             Category::Reduction,
             {{"input"}, {"sines"}, {"cosines"}},
             {{"mode", std::string("halves")}},
             infer_rope,
             lower_rope}};
}

}  // namespace Mln
