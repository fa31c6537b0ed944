// The Fourier transform of real signals. A complex number is held as the i64 with the same bits.
#include <cmath>
#include <numbers>
#include "frontend/circle/contraction.hpp"
#include "frontend/circle/walker.hpp"

namespace Mln::Circle {
namespace {

constexpr int64_t longest_transform = 4096;

/// A matrix [2 * frequencies, length] whose rows give the real and the imaginary part of each frequency in turn.
Tensor fourier_rows(const Call& call, int64_t frequencies, int64_t length) {
    return call.walker.shared(fmt::format("fourier {} {}", frequencies, length), [&] {
        Elements rows;
        rows.reserve(2 * frequencies * length);
        for (int64_t row = 0; row < 2 * frequencies; ++row)
            for (int64_t time = 0; time < length; ++time) {
                const double turns = static_cast<double>(row / 2 * time % length) / static_cast<double>(length);
                const double angle = -2 * std::numbers::pi * turns;
                rows.emplace_back(row % 2 == 0 ? std::cos(angle) : std::sin(angle));
            }
        return call.builder.table(call.key("fourier"), DType::Float32, {2 * frequencies, length}, rows);
    });
}

/// Transforms the last axis, cut or padded with zeros to that length. The result has an axis more, for the two parts.
Tensor transform(const Call& call, const Tensor& x, int64_t frequencies, int64_t length) {
    const Index used = call.builder.ranges().simplify(min(x.extent(-1), length));
    Shape shape = x.shape();
    shape.back() = frequencies;
    shape.emplace_back(2);
    return reshape(fully_connected({slice(x, -1, 0, used), slice(fourier_rows(call, frequencies, length), 1, 0, used)}),
                   shape);
}

Tensor part(const Tensor& parts, int64_t which) {
    return squeeze(slice(parts, -1, which, 1), {-1});
}

Outputs real_fourier_2d(const Call& call) {
    const Integers lengths = call.integers(1);
    if (lengths.size() != 2 || lengths[0] < 1 || lengths[1] < 1) fail("it needs two positive lengths");
    if (std::max(lengths[0], lengths[1]) > longest_transform) unsupported("a length is over {}", longest_transform);
    Tensor spectrum = transform(call, call.input(0), lengths[1] / 2 + 1, lengths[1]);
    if (lengths[0] == 1 && call.input(0).extent(-2) == 1) return emit(Opcode::Bitcast, {spectrum}, {{"dtype", "i64"}});

    // The columns' real and imaginary parts are transformed apart, to a and b, and the whole is a + ib.
    const Tensor columns = move_axis(spectrum, -3, -1);
    const Tensor both = move_axis(transform(call, columns, lengths[0], lengths[0]), -2, -4);
    const Tensor real = part(both, 0), imaginary = part(both, 1);
    spectrum = call.builder.add(Opcode::Pack, {part(real, 0) - part(imaginary, 1), part(imaginary, 0) + part(real, 1)},
                                {{"axis", spectrum.rank() - 1}})[0];
    return emit(Opcode::Bitcast, {spectrum}, {{"dtype", "i64"}});
}

Tensor parts_of(const Call& call) {
    if (call.declared(0).type != "COMPLEX64") fail("its input is not complex");
    return emit(Opcode::Bitcast, {call.input(0)}, {{"dtype", "f32"}});
}

Outputs magnitude(const Call& call) {
    const Tensor parts = parts_of(call), real = part(parts, 0), imaginary = part(parts, 1);
    return emit(Opcode::Sqrt, {real * real + imaginary * imaginary});
}

}  // namespace

Rules signal_rules() {
    return {
        {"RFFT2D", real_fourier_2d, 0, "lengths up to 4096; a complex tensor cannot be an output of the model"},
        {"REAL", [](const Call& call) { return part(parts_of(call), 0); }},
        {"IMAG", [](const Call& call) { return part(parts_of(call), 1); }},
        {"COMPLEX_ABS", magnitude},
    };
}

}  // namespace Mln::Circle
