// The losses of classifiers.
#include "frontend/onnx/rules/common.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// Of log-probabilities that have their classes on axis 1, for the call's labels and weights.
Tensor negative_log_likelihood(const Call& call, const Tensor& logarithms) {
    Tensor labels = cast(call.input(1), DType::Int64);
    if (labels.rank() + 1 != logarithms.rank())
        fail("its labels {} do not fit its scores {}", text_of(labels.shape()), text_of(logarithms.shape()));
    std::optional<Tensor> ignored;
    if (call.has("ignore_index"))
        ignored = equal(labels, scalar_of(call.builder(), call.int_attribute("ignore_index")));
    const auto or_zero = [&](const Tensor& x) { return ignored ? select(*ignored, 0.0, x) : x; };
    labels = or_zero(labels);

    const Tensor picked = emit(Opcode::Gather, {move_axis(logarithms, 1, -1), labels},
                               {{"axis", labels.rank()}, {"batch_dims", labels.rank()}});
    const Tensor weights =
        call.optional(2) ? gather(widened(call.input(2)), labels) : filled(number_like(picked, 1), labels.shape());
    const Tensor losses = or_zero(-picked * weights);
    const auto total = [](const Tensor& x) { return reduce(Opcode::Sum, reshape(x, {x.size()}), {0}, false); };

    const std::string reduction = call.text_attribute("reduction", "mean");
    if (reduction == "none") return losses;
    if (reduction == "sum") return total(losses);
    if (reduction != "mean") fail("its reduction is {}, not none, sum or mean", quote(reduction));
    const Tensor sum = total(losses);
    return sum / total(or_zero(weights));
}

Tensor likelihood_loss(const Call& call) {
    return cast(negative_log_likelihood(call, widened(call.input(0))), call.input(0).dtype());
}

Outputs cross_entropy_loss(const Call& call) {
    const Tensor scores = call.input(0);
    const Tensor logarithms = emit(Opcode::LogSoftmax, {widened(scores)}, {{"axis", int64_t{1}}});
    return {cast(negative_log_likelihood(call, logarithms), scores.dtype()), cast(logarithms, scores.dtype())};
}

}  // namespace

Rules loss_rules() {
    return {{"NegativeLogLikelihoodLoss", 12, likelihood_loss}, {"SoftmaxCrossEntropyLoss", 12, cross_entropy_loss}};
}

}  // namespace Mln::Onnx
