// Recurrent layers against their equations, worked out for one sequence and one step at a time.
#include <algorithm>
#include <cmath>

#include "ops/arrays.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Test {
namespace {

using testing::HasSubstr;
using Vector = std::vector<double>;

constexpr int64_t batch = 3, steps = 5, features = 2, cells = 7;

double sigmoid(double x) {
    return 1 / (1 + std::exp(-x));
}

double dot(const Array& matrix, int64_t which, const Vector& vector) {
    return sum(std::ssize(vector), [&](int64_t k) { return at(matrix, {which, k}) * vector[k]; });
}

Vector vector_of(int64_t size, const std::function<double(int64_t)>& element) {
    return tabulate({size}, [&](const Extents& place) { return element(place[0]); }).values;
}

/// The first state is the hidden one.
using Step = std::function<void(const Vector& input, std::vector<Vector>& states)>;

/// For an input that is [batch, time, features].
std::vector<Array> unrolled(const Array& input, std::vector<Array> states, const Step& step, bool reverse = false,
                            const Vector& lengths = Vector(batch, steps)) {
    const int64_t size = states[0].shape[1];
    Array outputs = tabulate({batch, steps, size}, [](const Extents&) { return 0; });
    for (int64_t b = 0; b < batch; ++b) {
        std::vector<Vector> own;
        own.reserve(states.size());
        for (const Array& state : states)
            own.push_back(vector_of(state.shape[1], [&](int64_t j) { return at(state, {b, j}); }));
        const auto length = static_cast<int64_t>(lengths[b]);
        for (int64_t done = 0; done < length; ++done) {
            const int64_t t = reverse ? length - 1 - done : done;
            step(vector_of(features, [&](int64_t j) { return at(input, {b, t, j}); }), own);
            std::ranges::copy(own[0], outputs.values.begin() + (b * steps + t) * size);
        }
        for (size_t i = 0; i < own.size(); ++i)
            std::ranges::copy(own[i], states[i].values.begin() + b * states[i].shape[1]);
    }
    states.insert(states.begin(), outputs);
    return states;
}

void expect_all_close(const std::vector<Array>& actual, const std::vector<Array>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(close(actual[i], expected[i], 2e-5)) << "result " << i;
}

const Array input = random_array("x", {batch, steps, features});
const Array lengths = row({2, 0, steps}, DType::Int32);

struct Lstm {
    std::string seed, derived = "none";
    bool peepholes = false, projection = false, layer_norm = false;
    double cell_clip = inf, projection_clip = inf;

    int64_t gates() const { return derived == "none" ? 4 : 3; }
    int64_t size() const { return projection ? 4 : cells; }
    Array array(const std::string& name, const Extents& shape) const { return random_array(seed + name, shape); }
    std::vector<Array> states() const { return {array("h", {batch, size()}), array("c", {batch, cells})}; }

    std::vector<Array> operands(std::vector<Array> all) const {
        all.insert(all.end(), {array("w", {gates() * cells, features}), array("r", {gates() * cells, size()}),
                               array("b", {gates() * cells}), states()[0], states()[1]});
        if (peepholes) all.push_back(array("p", {(gates() - 1) * cells}));
        if (projection) all.insert(all.end(), {array("pw", {size(), cells}), array("pb", {size()})});
        if (layer_norm) all.push_back(array("n", {gates() * cells}));
        return all;
    }

    std::string attributes() const {
        return fmt::format(
            R"(derived_gate = "{}", peepholes = {:d}, projection = {:d}, layer_norm = {:d}, cell_clip = {:.2f},
               projection_clip = {:.2f})",
            derived, peepholes, projection, layer_norm, cell_clip == inf ? 0 : cell_clip,
            projection_clip == inf ? 0 : projection_clip);
    }

    /// Before its activation. `peephole` is its place among the peepholes, if it has one.
    Vector gate(int64_t which, std::optional<int64_t> peephole, const Vector& x,
                const std::vector<Vector>& state) const {
        const std::vector<Array> given = operands({});
        Vector value = vector_of(cells, [&](int64_t j) {
            const double seen = peepholes && peephole ? given[5].values[*peephole * cells + j] * state[1][j] : 0;
            return dot(given[0], which * cells + j, x) + dot(given[1], which * cells + j, state[0]) + seen;
        });
        const double mean = sum(cells, [&](int64_t j) { return value[j]; }) / cells;
        const double variance = sum(cells, [&](int64_t j) { return std::pow(value[j] - mean, 2); }) / cells;
        return vector_of(cells, [&](int64_t j) {
            const int64_t place = which * cells + j;
            return given[2].values[place] +
                   (layer_norm ? (value[j] - mean) / std::sqrt(variance) * given.back().values[place] : value[j]);
        });
    }

    void operator()(const Vector& x, std::vector<Vector>& state) const {
        const Vector first = gate(0, 0, x, state), second = gate(1, 1, x, state);
        const Vector candidate = gate(gates() - 2, {}, x, state);
        for (int64_t j = 0; j < cells; ++j) {
            const double open = sigmoid(first[j]), admit = derived == "input" ? 1 - open : open;
            const double keep = derived == "none" ? sigmoid(second[j]) : 1 - admit;
            state[1][j] = std::clamp(keep * state[1][j] + admit * std::tanh(candidate[j]), -cell_clip, cell_clip);
        }
        const Vector output = gate(gates() - 1, gates() - 2, x, state);
        const Vector wide = vector_of(cells, [&](int64_t j) { return sigmoid(output[j]) * std::tanh(state[1][j]); });
        state[0] = !projection ? wide : vector_of(size(), [&](int64_t j) {
            const double value = dot(array("pw", {size(), cells}), j, wide) + array("pb", {size()}).values[j];
            return std::clamp(value, -projection_clip, projection_clip);
        });
    }
};

TEST(Recurrent, LstmWithEachFeature) {
    for (const Lstm& lstm : {Lstm{},
                             {.derived = "input", .peepholes = true},
                             {.derived = "forget", .peepholes = true, .cell_clip = 0.25},
                             {.projection = true, .projection_clip = 0.5},
                             {.derived = "input", .layer_norm = true},
                             {.peepholes = true, .projection = true, .layer_norm = true}}) {
        SCOPED_TRACE(lstm.attributes());
        expect_all_close(results("UNIDIRECTIONAL_SEQUENCE_LSTM", lstm.operands({input}), lstm.attributes()),
                         unrolled(input, lstm.states(), lstm));
    }
}

TEST(Recurrent, BidirectionalLstmStartsEachSequenceAtItsOwnEnd) {
    const Lstm forward{"forward"}, backward{"backward"};
    std::vector<Array> operands = backward.operands(forward.operands({input}));
    operands.push_back(lengths);
    const std::vector<Array> ahead = unrolled(input, forward.states(), forward, false, lengths.values);
    const std::vector<Array> back = unrolled(input, backward.states(), backward, true, lengths.values);
    expect_all_close(results("BIDIRECTIONAL_SEQUENCE_LSTM", operands, "lengths = 1"),
                     {ahead[0], back[0], ahead[1], ahead[2], back[1], back[2]});
    const Array merged = tabulate({batch, steps, 2 * cells}, [&](const Extents& p) {
        return at((p[2] < cells ? ahead : back)[0], {p[0], p[1], p[2] % cells});
    });
    expect_all_close(results("BIDIRECTIONAL_SEQUENCE_LSTM", operands, "lengths = 1, merge_outputs = 1"),
                     {merged, ahead[1], ahead[2], back[1], back[2]});
}

TEST(Recurrent, GruResetsTheStateOrItsProduct) {
    const Array w = random_array("w", {3 * cells, features}), r = random_array("r", {3 * cells, cells});
    const Array wb = random_array("wb", {3 * cells}), rb = random_array("rb", {3 * cells});
    const Array first = random_array("h", {batch, cells});
    for (const bool linear : {false, true}) {
        const auto step = [&](const Vector& x, std::vector<Vector>& state) {
            const Vector h = state[0];
            const auto seen = [&](int64_t j) { return dot(w, j, x) + wb.values[j]; };
            const auto recalled = [&](int64_t j, const Vector& memory) { return dot(r, j, memory) + rb.values[j]; };
            const auto gate = [&](int64_t j) { return sigmoid(seen(j) + recalled(j, h)); };
            const Vector reset = vector_of(cells, [&](int64_t j) { return gate(cells + j) * h[j]; });
            state[0] = vector_of(cells, [&](int64_t j) {
                const int64_t k = 2 * cells + j;
                const double memory = linear ? gate(cells + j) * recalled(k, h) : recalled(k, reset);
                return (1 - gate(j)) * std::tanh(seen(k) + memory) + gate(j) * h[j];
            });
        };
        expect_all_close(
            results("GRU", {input, w, r, wb, rb, first, lengths}, fmt::format("linear_before_reset = {:d}", linear)),
            unrolled(input, {first}, step, false, lengths.values));
    }
}

const std::vector<Array> rnn{input, random_array("w", {cells, features}), random_array("r", {cells, cells}),
                             random_array("b", {cells}), random_array("h", {batch, cells})};

TEST(Recurrent, RnnWithEachActivation) {
    const std::map<std::string, double (*)(double)> activations{
        {"none", [](double x) { return x; }},
        {"relu", [](double x) { return std::max(x, 0.0); }},
        {"relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }},
        {"relu_n1_to_1", [](double x) { return std::clamp(x, -1.0, 1.0); }},
        {"tanh", [](double x) { return std::tanh(x); }},
        {"sigmoid", sigmoid},
        {"affine", [](double x) { return 0.5 * x + 0.25; }},
        {"leaky_relu", [](double x) { return x < 0 ? 0.5 * x : x; }},
        {"thresholded_relu", [](double x) { return x > 0.5 ? x : 0; }},
        {"scaled_tanh", [](double x) { return 0.5 * std::tanh(0.25 * x); }},
        {"hard_sigmoid", [](double x) { return std::clamp(0.5 * x + 0.25, 0.0, 1.0); }},
        {"elu", [](double x) { return x < 0 ? 0.5 * std::expm1(x) : x; }},
        {"softsign", [](double x) { return x / (1 + std::abs(x)); }},
        {"softplus", [](double x) { return std::log1p(std::exp(x)); }}};
    for (const auto& activation : activations) {
        SCOPED_TRACE(activation.first);
        const auto step = [&](const Vector& x, std::vector<Vector>& state) {
            state[0] = vector_of(cells, [&](int64_t j) {
                const double total = dot(rnn[1], j, x) + dot(rnn[2], j, state[0]) + rnn[3].values[j];
                return activation.second(std::clamp(total, -7.0, 7.0));
            });
        };
        const std::string attributes = "clip = 7.0, reverse = 1, alphas = [0.5], betas = [0.25], activations = ";
        expect_all_close(results("UNIDIRECTIONAL_SEQUENCE_RNN", rnn, attributes + '"' + activation.first + '"'),
                         unrolled(input, {rnn[4]}, step, true));
    }
}

TEST(Recurrent, TimeMajorSwapsTheFirstTwoAxes) {
    const auto swapped = [](const Array& array) { return result("TRANSPOSE", {array}, "permutation = [1, 0, 2]"); };
    std::vector<Array> operands = rnn, expected = results("UNIDIRECTIONAL_SEQUENCE_RNN", rnn);
    operands[0] = swapped(input);
    expected[0] = swapped(expected[0]);
    expect_all_close(results("UNIDIRECTIONAL_SEQUENCE_RNN", operands, "time_major = 1"), expected);
}

TEST(Recurrent, SvdfShiftsItsMemory) {
    constexpr int64_t filters = 6, memory = 5;
    const Array x = random_array("x", {batch, features}), w = random_array("w", {filters, features});
    const Array weights = random_array("t", {filters, memory}), bias = random_array("b", {3});
    const Array old = random_array("s", {batch, filters * memory});
    const Array state = tabulate(old.shape, [&](const Extents& p) {
        if ((p[1] + 1) % memory != 0) return at(old, {p[0], p[1] + 1});
        return sum(features, [&](int64_t k) { return at(x, {p[0], k}) * at(w, {p[1] / memory, k}); });
    });
    const Array outputs = tabulate({batch, 3}, [&](const Extents& p) {
        const int64_t first = p[1] * 2 * memory;
        return at(bias, p) +
               sum(2 * memory, [&](int64_t k) { return at(state, {p[0], first + k}) * weights.values[first + k]; });
    });
    expect_all_close(results("SVDF", {x, w, weights, old, bias}, "rank = 2"), {outputs, state});
    EXPECT_THAT(refusal("SVDF", {x, w, weights, old}, "rank = 4"), HasSubstr("does not divide"));
}

TEST(Recurrent, RefusesWhatDoesNotFit) {
    const std::string lstm = "UNIDIRECTIONAL_SEQUENCE_LSTM";
    const std::vector<Array> plain = Lstm{}.operands({input});
    EXPECT_THAT(refusal(lstm, plain, "peepholes = 1"), HasSubstr("no operand for its peepholes"));
    EXPECT_THAT(refusal(lstm, Lstm{.peepholes = true}.operands({input}), ""), HasSubstr("more operands"));
    EXPECT_THAT(refusal(lstm, plain, "derived_gate = \"input\""), HasSubstr("its weights [28, 2]"));
    EXPECT_THAT(refusal(lstm, plain, "derived_gate = \"cell\""), HasSubstr("not none, input or forget"));
    EXPECT_THAT(refusal(lstm, plain, "activations = \"tanh\""), HasSubstr("needs 3 activation"));
    EXPECT_THAT(refusal(lstm, plain, "activations = \"tanh tanh gelu\""), HasSubstr("not an activation"));
    EXPECT_THAT(refusal(lstm, plain, "alphas = [1.0]"), HasSubstr("1 alphas for 3"));
    EXPECT_THAT(refusal("BIDIRECTIONAL_SEQUENCE_LSTM", plain, ""), HasSubstr("no operand for its hidden state"));
    EXPECT_THAT(refusal("GRU", plain, ""), HasSubstr("its weights"));
    std::vector<Array> too_long = rnn;
    too_long.push_back(row({1, steps + 1, 1}, DType::Int32));
    EXPECT_THAT(refusal("UNIDIRECTIONAL_SEQUENCE_RNN", too_long, ""), HasSubstr("outside"));
}

}  // namespace
}  // namespace Mln::Test
