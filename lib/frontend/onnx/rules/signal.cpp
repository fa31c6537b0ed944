// Fourier transforms, and the windows and filter banks that go with them. Tables are ordinary nodes, in f64: they are
// folded where their sizes are constant, and computed when the model runs where they are not.
#include <numbers>

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;
/// A transform's table grows with the square of its length.
constexpr int64_t longest_transform = 8192;

/// 0, 1, 2 and so on, along one axis of a table of that rank.
Tensor counting(Builder& builder, const Index& count, int64_t axis = 0, int64_t rank = 1) {
    return along_axis(cast(iota(builder, count), DType::Float64), axis, rank);
}

Tensor real_of(Builder& builder, const Index& extent) {
    return scalar_of(builder, extent, DType::Float64);
}

Index extent_input(const Call& call, size_t position) {
    const Shape extents = call.extents(position);
    if (extents.size() != 1) fail("its input {} must be one integer, not {}", position, text_of(extents));
    return extents[0];
}

DType output_dtype(const Call& call) {
    return dtype_of(call.int_attribute("output_datatype", 1));
}

struct Transform {
    Index length;
    bool inverse = false;
    bool onesided = false;  ///< The spectrum is that of a real signal, and has only its first half.

    Index bins() const { return onesided ? length / 2 + 1 : length; }
    Index inputs() const { return inverse ? bins() : length; }
    Index outputs() const { return inverse ? length : bins(); }
    int64_t output_parts() const { return inverse && onesided ? 1 : 2; }

    /// [output, its part, input, its part]. An imaginary part is a quarter turn ahead of the real one.
    Tensor table(Builder& builder, const Index& used, const Index& parts) const {
        const Tensor period = real_of(builder, length), source = counting(builder, used, 2, 4);
        const Tensor turns = emit(Opcode::FloorMod, {counting(builder, outputs(), 0, 4) * source, period}) / period;
        const Tensor quarters = counting(builder, parts, 3, 4) - counting(builder, output_parts(), 1, 4);
        const Tensor factors = emit(Opcode::Cos, {((inverse ? turns : -turns) + quarters * 0.25) * full_turn});
        if (!inverse) return factors;
        if (!onesided) return factors / period;
        // Each bin stands for its mirror image too, unless it is its own.
        const Tensor is_own_image = equal(emit(Opcode::FloorMod, {source * 2.0, period}), 0.0);
        return select(is_own_image, factors, factors * 2.0) / period;
    }

    /// Along the last axis but one. The last holds the real and, if there is one, the imaginary part.
    Tensor operator()(const Tensor& signal) const {
        Builder& builder = signal.builder();
        const Index& parts = signal.extent(-1);
        if (parts != 1 && parts != 2) fail("its signal's last extent is {}, not 1 (real) or 2 (complex)", parts);
        if (builder.ranges().proves_at_most(length, 0)) fail("its length is {}", length);
        if (!builder.ranges().proves_at_most(length, longest_transform))
            unsupported("its length {} may exceed {}", length, longest_transform);
        // What lies beyond the signal's end counts as 0.
        const Index used = builder.ranges().simplify(min(signal.extent(-2), inputs()));
        Shape shape(signal.shape().begin(), signal.shape().end() - 2);
        const Tensor rows = reshape(slice(signal, -2, 0, used), {product(shape), used * parts});
        const Tensor matrix =
            reshape(cast(table(builder, used, parts), signal.dtype()), {outputs() * output_parts(), used * parts});
        shape.insert(shape.end(), {outputs(), output_parts()});
        return reshape(emit(Opcode::FullyConnected, {rows, matrix}), shape);
    }
};

Outputs dft(const Call& call) {
    const Tensor x = call.input(0);
    const int64_t axis = x.axis(call.opset() < 20  ? call.int_attribute("axis", 1)
                                : call.optional(2) ? call.integer(2)
                                                   : -2);
    if (axis == x.rank() - 1) fail("its axis is the last one, which holds the parts of complex numbers");
    Transform transform{x.extent(axis), call.flag("inverse"), call.flag("onesided")};
    if (transform.inverse && transform.onesided) transform.length = 2 * (x.extent(axis) - 1);
    if (call.optional(1)) transform.length = extent_input(call, 1);
    return move_axis(transform(move_axis(x, axis, -2)), -2, axis);
}

Outputs stft(const Call& call) {
    Builder& builder = call.builder();
    // PyTorch's exporter leaves out the last axis of a real signal.
    const Tensor signal = call.input(0).rank() == 2 ? unsqueeze(call.input(0), {2}) : call.input(0);
    if (signal.rank() != 3) fail("its signal has the shape {}, not 3 axes", text_of(signal.shape()));
    const int64_t step = call.integer(1);
    if (step < 1) fail("its frame_step is {}", step);
    const std::optional<Tensor> window = call.optional(2);
    const Index length = call.optional(3) ? extent_input(call, 3) : window ? window->size() : signal.extent(1);
    if (builder.ranges().proves_at_most(signal.extent(1) + 1, length))
        fail("its frames of {} are longer than its signal of {}", length, signal.extent(1));

    const Index count = builder.ranges().simplify(max((signal.extent(1) - length) / step + 1, 0));
    const Tensor starts = unsqueeze(iota(builder, count) * scalar_of(builder, step), {1});
    Tensor frames = gather(signal, starts + iota(builder, length), 1);
    if (window) frames = frames * reshape(*window, {length, 1});
    return Transform{.length = length, .onesided = call.flag("onesided", true)}(frames);
}

/// The sum of weights[k] * cos(k * angle), as the angle goes once around.
Tensor cosine_window(const Call& call, const std::vector<double>& weights) {
    Builder& builder = call.builder();
    const Index size = extent_input(call, 0);
    const Tensor angle =
        counting(builder, size) * full_turn / real_of(builder, call.flag("periodic", true) ? size : size - 1);
    Tensor sum = number_like(angle, weights[0]);
    for (size_t k = 1; k < weights.size(); ++k)
        sum = sum + emit(Opcode::Cos, {angle * static_cast<double>(k)}) * weights[k];
    return cast(sum, output_dtype(call));
}

Outputs hamming_window(const Call& call) {
    if (call.opset() < 29) return cosine_window(call, {25.0 / 46, -21.0 / 46});
    return cosine_window(call, {call.real_attribute("alpha", 0.54), -call.real_attribute("beta", 0.46)});
}

/// Triangles whose corners are evenly spaced in mels, and then rounded down to bins.
Outputs mel_weight_matrix(const Call& call) {
    constexpr double knee_hertz = 700;
    Builder& builder = call.builder();
    const Index bands = extent_input(call, 0), length = extent_input(call, 1);
    const auto real_input = [&](size_t position) { return cast(reshape(call.input(position), {}), DType::Float64); };
    const auto mels = [&](size_t position) { return emit(Opcode::Log, {real_input(position) / knee_hertz + 1.0}); };
    const Tensor low = mels(3), spacing = (mels(4) - low) / real_of(builder, bands + 2);
    const Tensor hertz = (emit(Opcode::Exp, {counting(builder, bands + 2) * spacing + low}) - 1.0) * knee_hertz;
    const Tensor scaled = hertz * real_of(builder, length + 1);
    const Tensor corners = emit(Opcode::Floor, {scaled / real_input(2)});

    const Tensor peak = slice(corners, 0, 1, bands), distance = counting(builder, length / 2 + 1, 0, 2) - peak;
    const Tensor rise = maximum(peak - slice(corners, 0, 0, bands), 1.0);
    const Tensor fall = maximum(slice(corners, 0, 2, bands) - peak, 1.0);
    const Tensor drop = select(less(distance, 0.0), -distance / rise, distance / fall);
    return cast(maximum(1.0 - drop, 0.0), output_dtype(call));
}

}  // namespace

Rules signal_rules() {
    const std::string sizes = "Sizes must not depend on data.";
    const std::string transforms = fmt::format("{} A length of at most {}.", sizes, longest_transform);
    return {
        {"BlackmanWindow", 17, [](const Call& call) { return cosine_window(call, {0.42, -0.5, 0.08}); }, sizes},
        {"DFT", 17, dft, transforms},
        {"HammingWindow", 17, hamming_window, sizes},
        {"HannWindow", 17, [](const Call& call) { return cosine_window(call, {0.5, -0.5}); }, sizes},
        {"MelWeightMatrix", 17, mel_weight_matrix, sizes},
        {"STFT", 17, stft, transforms},
    };
}

}  // namespace Mln::Onnx
