// Running sums and products, and the determinant.
#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {
namespace {

Rule running(const std::string& name, int64_t since, Opcode opcode) {
    const auto import = [opcode](const Call& call) {
        return emit(opcode, {call.input(0)},
                    {{"axis", call.integer(1)},
                     {"exclusive", int64_t{call.flag("exclusive")}},
                     {"reverse", int64_t{call.flag("reverse")}}});
    };
    return {name, since, import, "The axis must be constant."};
}

Outputs log_cum_sum_exp(const Call& call) {
    return emit(Opcode::CumSum, {call.input(0)}, {{"axis", call.int_attribute("axis", 0)}, {"logarithms", int64_t{1}}});
}

}  // namespace

Rules scan_rules() {
    return {
        running("CumProd", 26, Opcode::CumProd),
        running("CumSum", 11, Opcode::CumSum),
        {"Det", 11, [](const Call& call) { return emit(Opcode::Determinant, {call.input(0)}); }},
        {"LogCumSumExp", 29, log_cum_sum_exp},
    };
}

}  // namespace Mln::Onnx
