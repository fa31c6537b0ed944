#include "driver/random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "frontend/import/builder.hpp"

namespace Mln::Test {
namespace {

using namespace Import;

constexpr int steps = 14;
constexpr int64_t most_elements = 1500;
/// A sum of `most_elements` such values, times a few small factors, stays below 2^24.
constexpr double most_magnitude = 200;

/// A tensor, and the most that its finite elements can be.
struct Held {
    Tensor tensor;
    double magnitude;
};

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    Model generate() {
        builder_.add_dimension({"n", 0, 5});
        builder_.begin_entrypoint("main");
        const Index n = Index::variable("n");
        pool_.push_back({builder_.input("scalar", {DType::Float32}), largest_input});
        pool_.push_back({builder_.input("integers", {DType::Int32, {n, 4}}), largest_input});
        const Shape image{chance(2) ? n : 1, one_of<int64_t>({2, 4, 6}), chance(3) ? n + 3 : 5, between(1, 9)};
        pool_.push_back({builder_.input("image", {DType::Float32, image}), largest_input});
        for (int step = 0; step < steps;) step += try_step();
        builder_.output("last", pool_.back().tensor);
        for (const char* name : {"second", "third"}) builder_.output(name, pool_[below(pool_.size())].tensor);
        return builder_.finish();
    }

private:
    int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
    int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
    bool chance(size_t one_in) { return below(one_in) == 0; }
    template <typename T>
    T one_of(const std::vector<T>& choices) {
        return choices[below(choices.size())];
    }
    int64_t axis_of(const Tensor& x) { return x.axis(below(std::max<int64_t>(x.rank(), 1))); }
    Held recent() { return pool_[pool_.size() - 1 - below(chance(4) ? pool_.size() : 2)]; }

    /// A choice that is not valid for its operands is dropped.
    bool try_step() try {
        using Step = Held (Generator::*)(const Held&);
        const Step step =
            one_of<Step>({&Generator::unary, &Generator::binary, &Generator::binary, &Generator::permuted,
                          &Generator::reshaped, &Generator::sliced, &Generator::padded, &Generator::joined,
                          &Generator::reduced, &Generator::convolved, &Generator::convolved, &Generator::convolved,
                          &Generator::pooled, &Generator::multiplied, &Generator::branched});
        const Held held = (this->*step)(recent());
        if (builder_.ranges().upper_bound(held.tensor.size()) > most_elements) return false;
        pool_.push_back(held.magnitude <= most_magnitude ? held : Held{clamp(held.tensor, -9.0, 9.0), 9});
        return true;
    } catch (const Error&) {
        return false;
    }

    /// From -2 to 2. Mostly the same tensor as the last time for this shape.
    Tensor weight(DType dtype, const Shape& shape) {
        const std::string key = fmt::format("{}{}", name_of(dtype), text_of(shape));
        if (weights_.contains(key) && !chance(3)) return weights_.at(key);
        const Integers extents = as_integers(shape, "a weight's shape");
        Elements elements(*product(shape).constant());
        for (Scalar& element : elements) element = between(-2, 2);
        return weights_.insert_or_assign(key, builder_.table(key, dtype, extents, elements)).first->second;
    }

    /// Something that broadcasts with x.
    Held partner(const Held& x) {
        for (const Held& other : pool_)
            if ((other.tensor.shape() == x.tensor.shape() || other.tensor.rank() == 0) && chance(2))
                return {cast(clamp(other.tensor, -9.0, 9.0), x.tensor.dtype()), 9};
        Shape shape(x.tensor.shape().begin() + below(x.tensor.rank() + 1), x.tensor.shape().end());
        for (Index& extent : shape)
            if (!extent.constant() || chance(2)) extent = 1;
        return {weight(x.tensor.dtype(), shape), 2};
    }

    Held unary(const Held& x) {
        const Tensor integers = cast(clamp(x.tensor, -99.0, 99.0), DType::Int32);
        if (chance(5)) return {cast(integers * 3.0 / 2.0, DType::Float32), 150};
        if (chance(5)) return {emit(Opcode::FloorMod, {integers, -3.0}), 3};
        return {emit(one_of<Opcode>({Opcode::Neg, Opcode::Abs, Opcode::Relu, Opcode::Relu6}), {x.tensor}), x.magnitude};
    }

    Held binary(const Held& x) {
        const Held y = partner(x);
        const double magnitude = (x.magnitude + 1) * (y.magnitude + 1);
        if (chance(6)) return {select(less(x.tensor, y.tensor), y.tensor, -x.tensor), magnitude};
        const auto opcode = one_of<Opcode>({Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Maximum, Opcode::Minimum});
        return {chance(2) ? emit(opcode, {x.tensor, y.tensor}) : emit(opcode, {y.tensor, x.tensor}), magnitude};
    }

    Held permuted(const Held& x) {
        Integers order(x.tensor.rank());
        std::iota(order.begin(), order.end(), 0);
        for (size_t last = order.size(); last > 1; --last) std::swap(order[last - 1], order[below(last)]);
        return {transpose(x.tensor, order), x.magnitude};
    }

    Held reshaped(const Held& x) {
        if (x.tensor.rank() < 4) return {unsqueeze(x.tensor, {below(x.tensor.rank() + 1)}), x.magnitude};
        Shape shape = x.tensor.shape();
        const int64_t axis = below(3);
        shape[axis + 1] = shape[axis] * shape[axis + 1];
        shape.erase(shape.begin() + axis);
        return {reshape(x.tensor, shape), x.magnitude};
    }

    Held sliced(const Held& x) {
        const int64_t axis = axis_of(x.tensor), step = one_of<int64_t>({1, 1, 2, -1});
        const std::optional<Index> stop = chance(3) ? std::optional<Index>(between(-2, 4)) : std::nullopt;
        const Stretch stretch = stretch_of(builder_, x.tensor.extent(axis), step > 0 ? below(2) : -1, stop, step);
        return {slice(x.tensor, axis, stretch.begin, stretch.size, step), x.magnitude};
    }

    Held padded(const Held& x) {
        Shape before, after;
        for (int64_t axis = 0; axis < x.tensor.rank(); ++axis) {
            before.emplace_back(chance(3));
            after.emplace_back(chance(3) ? 2 : 0);
        }
        const double value = one_of<double>({0, 0, 5, is_float(x.tensor.dtype()) ? -HUGE_VAL : -1});
        return {pad(x.tensor, before, after, value), std::max(x.magnitude, 5.0)};
    }

    Held joined(const Held& x) {
        const Held y = partner(x);
        return {concatenate({x.tensor, broadcast_to(y.tensor, x.tensor.shape())}, axis_of(x.tensor)),
                std::max(x.magnitude, y.magnitude)};
    }

    Held reduced(const Held& x) {
        const int64_t axis = axis_of(x.tensor);
        if (x.tensor.extent(axis).constant() && chance(4))
            return {cast(emit(Opcode::ArgMax, {x.tensor}, {{"axis", axis}}), DType::Float32), most_elements};
        const Integers axes = chance(2) ? Integers{axis} : Integers{axis, axis_of(x.tensor)};
        const auto opcode = one_of<Opcode>({Opcode::Sum, Opcode::ReduceMax, Opcode::ReduceMin});
        // The extremum of no integers is the largest that there is.
        return {reduce(opcode, x.tensor, axes, chance(2)), HUGE_VAL};
    }

    /// Often followed by what looks like a batch norm, which may not be the layer's only reader.
    Held normalised(const Tensor& layer, int64_t axis) {
        Tensor result = layer;
        if (chance(4)) pool_.push_back({clamp(layer, -99.0, 99.0), 99});
        const auto per_channel = [&] {
            // Another axis of the same extent is what a fold could mistake for the channels.
            const int64_t twin = std::ranges::find(layer.shape(), layer.extent(axis)) - layer.shape().begin();
            const int64_t along = chance(6) ? axis_of(layer) : chance(3) ? twin : axis;
            return along_axis(weight(layer.dtype(), {layer.extent(along)}), along, layer.rank());
        };
        if (chance(2)) result = result * per_channel();
        if (chance(2)) result = result + per_channel();
        return {result, HUGE_VAL};
    }

    Shape pair(int64_t least, int64_t most) { return {between(least, most), between(least, most)}; }

    Held convolved(const Held& x) {
        const Tensor image = transpose(x.tensor, {0, 2, 3, 1});
        const Index& channels = image.extent(3);
        const Index groups = chance(3) && channels % 2 == 0 ? 2 : 1;
        const Shape window = pair(1, 3), strides = pair(1, 2);
        const auto opcode =
            one_of<Opcode>({Opcode::Conv2D, Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::TransposeConv});
        const Index outputs = (opcode == Opcode::DepthwiseConv2D ? channels : groups) * between(1, 3);
        const Shape filter{opcode == Opcode::DepthwiseConv2D ? Shape{1, outputs, window[0], window[1]}
                                                             : Shape{outputs, channels / groups, window[0], window[1]}};
        std::vector<Operand> operands{image, transpose(weight(image.dtype(), filter), {0, 2, 3, 1})};
        if (chance(2)) operands.emplace_back(weight(image.dtype(), {outputs}));
        Attributes attributes{{"strides", strides}};
        if (opcode == Opcode::TransposeConv)
            attributes["size"] = Shape{image.extent(1) * strides[0], image.extent(2) * strides[1]};
        else
            attributes["padding"] = Shape{window[0] / 2, below(2), window[0] / 2, window[1] - 1};
        return normalised(transpose(checked(emit(opcode, operands, attributes)), {0, 3, 1, 2}), 1);
    }

    Held pooled(const Held& x) {
        const Attributes attributes{{"window", pair(2, 3)}, {"strides", pair(1, 2)}, {"padding", Shape{1, 1, 1, 1}}};
        const Tensor pool = checked(emit(Opcode::MaxPool2D, {transpose(x.tensor, {0, 2, 3, 1})}, attributes));
        return {transpose(pool, {0, 3, 1, 2}), HUGE_VAL};
    }

    Held multiplied(const Held& x) {
        const Index& depth = x.tensor.extent(-1);
        const Index width = chance(2) ? x.tensor.extent(axis_of(x.tensor)) : one_of<int64_t>({1, 4, 17});
        if (chance(3)) {
            const Tensor small = clamp(x.tensor, -9.0, 9.0);
            return {emit(Opcode::BatchMatMul, {small, move_axis(small, -1, -2)}), HUGE_VAL};
        }
        const Tensor weights = chance(2) ? weight(x.tensor.dtype(), {width, depth})
                                         : transpose(weight(x.tensor.dtype(), {depth, width}), {1, 0});
        return normalised(emit(Opcode::FullyConnected, {x.tensor, weights}), -1);
    }

    Held branched(const Held& x) {
        const Tensor other = partner(x).tensor;
        const Tensors results = builder_.branch(
            less(pool_[0].tensor, 3.0), [&] { return Tensors{x.tensor + other}; }, [&] { return Tensors{x.tensor}; });
        return {results[0], x.magnitude + 9};
    }

    /// Refuses a node that is valid for only some values of n.
    Tensor checked(const Tensor& tensor) const {
        std::vector<TensorType> results;
        const Graph& graph = builder_.graph();
        if (!graph.infer(graph.producer(tensor.value()), results).assumptions.empty()) fail("it may not fit");
        return tensor;
    }

    std::mt19937 random_;
    Builder builder_;
    std::vector<Held> pool_;
    std::map<std::string, Tensor> weights_;
};

}  // namespace

Model random_model(unsigned seed) {
    return Generator(seed).generate();
}

}  // namespace Mln::Test
