// Operators that scale each element by statistics of its row, and rotary embedding.
#include <cmath>
#include <numbers>
#include "frontend/circle/lookup.hpp"
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

/// An exponential of 1 in the table for codes of 8 bits.
constexpr int exponential_bits = 22;

/// How many steps each element is below the largest of its row.
Tensor below_largest(const Quantized& x) {
    const Tensor largest = reduce(Opcode::ReduceMax, x.codes, {-1});
    return cast(largest, DType::Int32) - cast(x.codes, DType::Int32);
}

/// exp(beta * (x - max(x))), as i64.
Tensor exponentials(const Call& call, const Quantized& x, double beta) {
    Elements table;
    for (int64_t steps = 0; steps <= x.coding.most() - x.coding.least(); ++steps)
        table.emplace_back(
            std::round(std::ldexp(std::exp(-beta * x.coding.scale * static_cast<double>(steps)), exponential_bits)));
    const Tensor values = call.builder.table(call.key("exponentials"), DType::Int32, {std::ssize(table)}, table);
    return cast(gather(values, below_largest(x)), DType::Int64);
}

Tensor narrow_softmax_steps(const Call& call, const Quantized& x, double beta) {
    constexpr int bits = 40;
    const Tensor terms = exponentials(call, x, beta);
    const double whole = std::ldexp(std::min(1.0 / call.output_coding().scale, 0x1p20), bits);
    const Tensor reciprocals = std::round(whole) / reduce(Opcode::Sum, terms, {-1});
    return cast(shift_right(terms * reciprocals + std::ldexp(0.5, bits), bits), DType::Int32);
}

/// The two tables are those of TFLite, whose errors come to several steps.
Tensor wide_softmax_steps(const Call& call, const Quantized& x, double beta) {
    const Coding exponent{10.0F / 65535, 32767, DType::Int16}, fraction{2.0F / 65535, 0, DType::Int16};
    const Tensor below = rescale(-below_largest(x), x.coding.scale * static_cast<float>(beta) / (10.0 / 65535));
    const Tensor terms = cast(look_up(
                                  {to_codes(below, exponent), exponent}, fraction,
                                  [](double value) { return std::exp(value); }, call.key("exponentials")),
                              DType::Int32);
    const Normalized total(reduce(Opcode::Sum, terms, {-1}));
    const Tensor reciprocals = total.apply([](double value) { return 1 / value; }, call.key("reciprocals"));
    const Tensor steps = shift_right(terms * reciprocals + shift_left(1.0, total.exponent - 1.0), total.exponent);
    return rescale(steps, 0x1p-15 / call.output_coding().scale);
}

Outputs softmax(const Call& call) {
    const auto [beta] = call.options<float>();
    if (!call.is_quantized()) return emit(Opcode::Softmax, {beta == 1 ? call.input(0) : call.input(0) * beta});
    if (!(beta >= 0)) unsupported("it is quantised, and its beta is {}", beta);
    const Quantized x = call.quantized(0);
    const auto steps = x.coding.dtype == DType::Int16 ? wide_softmax_steps : narrow_softmax_steps;
    return to_codes(steps(call, x, beta), call.output_coding());
}

Outputs log_softmax(const Call& call) {
    if (!call.is_quantized()) return emit(Opcode::LogSoftmax, {call.input(0)});
    // The two parts meet in steps that are this much finer than the output's.
    constexpr double finer = 16;
    const Quantized x = call.quantized(0);
    const double unit = call.output_coding().scale / finer;
    const Normalized total(reduce(Opcode::Sum, exponentials(call, x, 1), {-1}));
    const Tensor binary_log = shift_left(total.exponent - exponential_bits, 15) +
                              total.apply([](double value) { return std::log2(value); }, call.key("logarithms"));
    const Tensor below =
        rescale(below_largest(x), x.coding.scale / unit) + rescale(binary_log, std::numbers::ln2 * 0x1p-15 / unit);
    return to_codes(rounded_quotient(-below, finer), call.output_coding());
}

Outputs l2_normalization(const Call& call) {
    const auto [activation] = call.options<Activation>();
    if (!call.is_quantized())
        return activate(emit(Opcode::L2Normalization, {call.input(0)}, {{"epsilon", 1e-6}}), activation);
    constexpr int bits = 15;
    const Tensor steps = call.quantized(0).steps(), wide = cast(steps, DType::Int64);
    const Tensor squares = maximum(reduce(Opcode::Sum, wide * wide, {-1}), 1.0);
    const Tensor unit_rows = divide_by_root(steps, squares, bits, call.key("roots"));
    return to_codes(rescale(unit_rows, std::ldexp(1, -bits) / call.output_coding().scale), call.output_coding(),
                    activation);
}

Outputs local_response(const Call& call) {
    const auto [radius, bias, alpha, beta] = call.options<int32_t, float, float, float>();
    return call.as_output(emit(
        Opcode::LocalResponseNormalization, {call.real(0)},
        {{"before", int64_t{radius}}, {"after", int64_t{radius}}, {"bias", bias}, {"alpha", alpha}, {"beta", beta}}));
}

Tensor real_vector(const Call& call, size_t position) {
    const Tensor values = call.real(position);
    return reshape(values, {values.size()});
}

/// ONE takes a tensor of three axes to have its channels in the middle.
Outputs instance_norm(const Call& call) {
    const auto [epsilon, activation] = call.options<float, Activation>();
    const Tensor x = call.real(0);
    const Tensor result = emit(Opcode::InstanceNorm, {x, real_vector(call, 1), real_vector(call, 2)},
                               {{"epsilon", epsilon}, {"axis", int64_t{x.rank() == 3 ? 1 : -1}}});
    return call.as_output(activate(result, activation));
}

Outputs rms_norm(const Call& call) {
    const auto [epsilon] = call.options<float>();
    return call.as_output(emit(Opcode::RmsNorm, {call.real(0), real_vector(call, 1)}, {{"epsilon", epsilon}}));
}

Outputs rotary_embedding(const Call& call) {
    const auto [mode] = call.options<int32_t>();
    if (mode != 0 && mode != 1) fail("its mode is {}, which is neither GPT-NeoX nor GPT-J", mode);
    return call.as_output(emit(Opcode::RoPE, {call.real(0), call.real(1), call.real(2)},
                               {{"mode", mode == 0 ? "halves" : "interleaved"}}));
}

}  // namespace

Rules normalization_rules() {
    return {
        {"SOFTMAX", softmax, 9},
        {"LOG_SOFTMAX", log_softmax},
        {"L2_NORMALIZATION", l2_normalization, 12},
        {"LOCAL_RESPONSE_NORMALIZATION", local_response, 13, in_floats},
        {"INSTANCE_NORM", instance_norm, 254, in_floats},
        {"RMS_NORM", rms_norm, 250, in_floats},
        {"ROPE", rotary_embedding, 249, in_floats},
    };
}

}  // namespace Mln::Circle
