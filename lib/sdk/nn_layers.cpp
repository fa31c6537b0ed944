// The ready-made modules that come in several kinds: convolutions by their count of axes, and recurrent layers.
#include <mln/sdk/functional.hpp>
#include <mln/sdk/nn/convolution.hpp>
#include <mln/sdk/nn/recurrent.hpp>

#include "sdk/access.hpp"

namespace Mln::Sdk::Nn {
namespace {

namespace F = Functional;

/// The weight is [whole, grouped / groups, kernel...].
void insert_filters(Module& module, const ConvolutionLayerOptions& options, size_t axes, const Extent& whole,
                    const Extent& grouped) {
    if (options.groups < 1 || whole % options.groups != 0 || grouped % options.groups != 0)
        fail("a convolution from {} to {} channels cannot have {} groups", options.input.text(), options.output.text(),
             options.groups);
    Shape shape{whole, grouped / options.groups};
    for (const int64_t taps : options.kernel.for_axes(axes)) shape.emplace_back(taps);
    module.parameters.insert("weight", Weight{{}, shape});
    if (options.bias) module.parameters.insert("bias", Weight{{}, {options.output}});
}

std::optional<Tensor> optional_parameter(const Module& module, const std::string& name) {
    return module.parameters.contains(name) ? std::optional(module.parameters.at(name)) : std::nullopt;
}

std::string suffix_of(int64_t layer, int64_t direction) {
    return fmt::format("_l{}{}", layer, direction == 0 ? "" : "_reverse");
}

F::RecurrentWeights weights_of(const Module& module, const std::string& suffix) {
    return {module.parameters.at("weight_ih" + suffix), module.parameters.at("weight_hh" + suffix),
            optional_parameter(module, "bias_ih" + suffix), optional_parameter(module, "bias_hh" + suffix)};
}

/// The state that each direction of each layer starts with.
std::vector<std::optional<Tensor>> initial_states(Module& module, const std::optional<Tensor>& stacked, int64_t count) {
    if (!stacked) return std::vector<std::optional<Tensor>>(count);
    if (stacked->shape().size() != 3 || stacked->extent(0) != count)
        fail("{}: its states are [{}, batch, hidden], not {}", module.path(), count, text_of(*stacked));
    const std::vector<Tensor> states = module.operations.insert<F::Unbind>(*stacked);
    return {states.begin(), states.end()};
}

}  // namespace

template <size_t axes>
Conv<axes>::Conv(const Options& options) : options_(options) {
    if (options.output_padding.for_axes(axes) != std::vector<int64_t>(axes))
        fail("only a transposed convolution has output_padding");
    insert_filters(*this, options, axes, options.output, options.input);
}

template <size_t axes>
Tensor Conv<axes>::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        // The operation takes its groups from the shapes, so it would accept a multiple of the channels.
        if (x.shape().size() == axes + 2 && x.extent(1) != options_.input)
            fail("{}: it takes {} channels, but its input is {}", path(), options_.input.text(), text_of(x));
        const Tensor weight = parameters.at("weight");
        return F::Conv<axes>::build(operations, x, weight, optional_parameter(*this, "bias"),
                                    {options_.stride, options_.padding, options_.dilation});
    });
}

template <size_t axes>
ConvTranspose<axes>::ConvTranspose(const Options& options) : options_(options) {
    insert_filters(*this, options, axes, options.input, options.output);
}

template <size_t axes>
Tensor ConvTranspose<axes>::forward(const AtSite<Tensor>& input) {
    return input.run([&](const Tensor& x) {
        const Tensor weight = parameters.at("weight");
        return F::ConvTranspose<axes>::build(
            operations, x, weight, optional_parameter(*this, "bias"),
            {options_.stride, options_.padding, options_.output_padding, options_.groups, options_.dilation});
    });
}

template <typename Operation>
Recurrent<Operation>::Recurrent(const Options& options) : options_(options) {
    if (options.layers < 1) fail("a recurrent module cannot have {} layers", options.layers);
    const Extent rows = options.hidden * Operation::gates;
    for (int64_t layer = 0; layer < options.layers; ++layer) {
        for (int64_t direction = 0; direction < directions(); ++direction) {
            const std::string suffix = suffix_of(layer, direction);
            const Extent features = layer == 0 ? options.input : options.hidden * directions();
            parameters.insert("weight_ih" + suffix, Weight{{}, {rows, features}});
            parameters.insert("weight_hh" + suffix, Weight{{}, {rows, options.hidden}});
            if (!options.bias) continue;
            for (const char* bias : {"bias_ih", "bias_hh"}) parameters.insert(bias + suffix, Weight{{}, {rows}});
        }
    }
}

template <typename Operation>
F::RecurrentResult Recurrent<Operation>::forward(const Tensor& input, const std::optional<Tensor>& hidden,
                                                 const std::optional<Tensor>& cell, CallSite site) {
    return site.run([&] {
        const auto first_hidden = initial_states(*this, hidden, options_.layers * directions());
        const auto first_cell = initial_states(*this, cell, options_.layers * directions());
        Tensor sequence = input;
        std::vector<Tensor> last_hidden, last_cell;
        for (int64_t layer = 0; layer < options_.layers; ++layer) {
            std::vector<Tensor> outputs;
            for (int64_t direction = 0; direction < directions(); ++direction) {
                const size_t which = last_hidden.size();
                const F::RecurrentResult result =
                    Operation::build(operations, sequence, weights_of(*this, suffix_of(layer, direction)),
                                     {first_hidden[which], first_cell[which], options_.batch_first, direction == 1});
                outputs.push_back(result.output);
                last_hidden.push_back(result.hidden);
                if (result.cell) last_cell.push_back(*result.cell);
            }
            sequence = outputs.size() == 1 ? outputs[0] : F::Concat::build(operations, outputs, -1);
        }
        F::RecurrentResult result{sequence, F::Stack::build(operations, last_hidden)};
        if (!last_cell.empty()) result.cell = F::Stack::build(operations, last_cell);
        return result;
    });
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;
template class Recurrent<F::RNN>;
template class Recurrent<F::GRU>;
template class Recurrent<F::LSTM>;

}  // namespace Mln::Sdk::Nn
