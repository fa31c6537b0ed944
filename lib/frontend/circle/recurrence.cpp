#include "frontend/circle/recurrence.hpp"

#include <array>

namespace Mln::Circle {

Attributes Direction::attributes(const std::string& leading, int count) const {
    constexpr std::array names{"none", "relu", "relu_n1_to_1", "relu6", "tanh"};
    const auto which = static_cast<size_t>(activation);
    if (which >= names.size()) unsupported("it has the activation {}", static_cast<int>(activation));
    std::vector<std::string> all(count, names[which]);
    if (!leading.empty()) all.insert(all.begin(), leading);
    return {{"activations", join(all, " ")}, {"time_major", int64_t{time_major}}, {"reverse", int64_t{reverse}}};
}

Tensors scan(const Direction& direction, const Tensor& sequence, const Tensors& states, const Step& step) {
    Builder& builder = sequence.builder();
    const int64_t axis = direction.time_major ? 0 : 1;
    const Index& length = sequence.extent(axis);
    if (length == 1) {
        Tensors results = step(squeeze(sequence, {axis}), states);
        results.insert(results.begin(), unsqueeze(results[0], {axis}));
        return results;
    }

    // The loop carries a counter, the outputs and the states.
    Shape shape = states[0].shape();
    shape.insert(shape.begin() + axis, length);
    Tensors first{scalar_of(builder, 0), filled(number_like(states[0], 0), shape)};
    first.insert(first.end(), states.begin(), states.end());
    const auto goes_on = [&](const Tensors& now) { return less(now[0], scalar_of(builder, length)); };
    const Tensors last = builder.repeat(first, goes_on, [&](const Tensors& now) {
        const Tensor time = direction.reverse ? scalar_of(builder, length - 1) - now[0] : now[0];
        Tensors next = step(gather(sequence, time, axis), {now.begin() + 2, now.end()});
        const Tensor corner = time * builder.extents({1 - axis, axis, 0});
        const Tensor outputs = emit(Opcode::DynamicUpdateSlice, {now[1], unsqueeze(next[0], {axis}), corner});
        next.insert(next.begin(), {now[0] + 1.0, outputs});
        return next;
    });
    return {last.begin() + 1, last.end()};
}

std::optional<SymmetricWeights> stack_codes(const Call& call, const std::vector<size_t>& positions) {
    Tensors codes;
    std::vector<double> scales;
    for (const size_t position : positions) {
        std::optional<SymmetricWeights> part = SymmetricWeights::of(call, position);
        if (!part || part->codes.rank() != 2) return std::nullopt;
        codes.push_back(part->codes);
        const int64_t rows = as_integers({part->codes.extent(0)}, "the count of its weights' rows")[0];
        for (int64_t row = 0; row < rows; ++row) scales.push_back(part->scales[row % std::ssize(part->scales)]);
    }
    return SymmetricWeights{concatenate(codes, 0), scales};
}

std::pair<Direction, Direction> both_directions(const Call& call, Direction forward, size_t auxiliary,
                                                bool has_weights) {
    if (has_weights) forward.input = concatenate({forward.input, call.input(auxiliary)}, 2);
    Direction backward = forward;
    backward.reverse = true;
    if (!has_weights && call.has(auxiliary)) backward.input = call.input(auxiliary);
    return {forward, backward};
}

std::vector<size_t> LstmLayout::each_gate(size_t position) const {
    std::vector<size_t> positions;
    for (size_t gate = has_input_gate() ? Input : Forget; gate <= Output; ++gate) positions.push_back(position + gate);
    return positions;
}

Tensor LstmLayout::part(const Tensor& sums, Gate gate) const {
    return slice(sums, -1, (gate - (has_input_gate() ? 0 : 1)) * cells(), cells());
}

}  // namespace Mln::Circle
