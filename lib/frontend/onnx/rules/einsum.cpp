// Einsum, as a chain of matrix products from left to right.
#include <algorithm>
#include <cctype>

#include "frontend/import/lists.hpp"
#include "frontend/onnx/rules/matmul.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// A label for each axis: a letter's code or, under an ellipsis, -1 for its last axis, -2 for the one before and so on.
using Labels = Integers;
using Extents = std::map<int64_t, Index>;

constexpr std::string_view ellipsis = "...";

struct Term {
    Tensor tensor;
    Labels labels;
};

bool has(const Labels& labels, int64_t label) {
    return std::ranges::count(labels, label) > 0;
}

Labels within(Labels labels, const Labels& others) {
    std::erase_if(labels, [&](int64_t label) { return !has(others, label); });
    return labels;
}

Labels without(Labels labels, const Labels& others) {
    std::erase_if(labels, [&](int64_t label) { return has(others, label); });
    return labels;
}

Shape shape_of(const Labels& labels, const Extents& extents) {
    Shape shape;
    for (const int64_t label : labels) shape.push_back(extents.at(label));
    return shape;
}

/// An ellipsis stands for `unnamed` axes.
Labels labels_of(std::string_view text, int64_t unnamed) {
    Labels labels;
    for (size_t i = 0; i < text.size(); ++i) {
        if (i == text.find(ellipsis)) {
            for (int64_t label = -unnamed; label < 0; ++label) labels.push_back(label);
            i += ellipsis.size() - 1;
        } else if (std::isalpha(static_cast<unsigned char>(text[i]))) {
            labels.push_back(text[i]);
        } else {
            fail("{} in its equation is not letters with at most one ellipsis", quote(text));
        }
    }
    return labels;
}

std::vector<Term> terms_of(std::string_view text, const Tensors& inputs) {
    const auto count = std::ranges::count(text, ',') + 1;
    if (count != std::ssize(inputs)) fail("its equation has {} terms for {} inputs", count, inputs.size());
    std::vector<Term> terms;
    for (const Tensor& input : inputs) {
        const std::string_view own = text.substr(0, text.find(','));
        terms.push_back({input, labels_of(own, input.rank() - std::ssize(labels_of(own, 0)))});
        if (std::ssize(terms.back().labels) != input.rank())
            fail("{} in its equation does not fit the shape {}", quote(own), text_of(input.shape()));
        text.remove_prefix(std::min(own.size() + 1, text.size()));
    }
    return terms;
}

Extents extents_of(const std::vector<Term>& terms) {
    Extents extents;
    for (const auto& [tensor, labels] : terms) {
        for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
            const Index extent = tensor.extent(axis);
            Index& shared = extents.try_emplace(labels[axis], extent).first->second;
            if (shared == 1) shared = extent;
            if (extent != 1) tensor.builder().require_equal(shared, extent, "the extents of axes with one label");
        }
    }
    return extents;
}

Labels output_labels(const std::optional<std::string>& text, const std::vector<Term>& terms, const Extents& extents) {
    Labels all, output;
    for (const Term& term : terms) all = joined(all, term.labels);
    if (!text) {
        for (const auto& [label, extent] : extents)
            if (label < 0 || std::ranges::count(all, label) == 1) output.push_back(label);
        return output;
    }
    output = labels_of(*text, all.empty() ? 0 : -std::ranges::min(all));
    for (const int64_t label : output)
        if (!has(all, label) || std::ranges::count(output, label) > 1)
            fail("its output {} repeats a letter, or has one that no input has", quote(*text));
    return output;
}

/// Without the axes of extent 1. What broadcasts then simply lacks a label.
Term squeezed(const Term& term) {
    Labels labels;
    Shape shape;
    for (int64_t axis = 0; axis < term.tensor.rank(); ++axis) {
        if (term.tensor.extent(axis) == 1) continue;
        labels.push_back(term.labels[axis]);
        shape.push_back(term.tensor.extent(axis));
    }
    return {reshape(term.tensor, shape), labels};
}

/// Two axes with one label become their diagonal.
Term diagonalized(const Term& term) {
    const Labels& labels = term.labels;
    for (auto first = labels.begin(); first != labels.end(); ++first) {
        const auto second = std::find(first + 1, labels.end(), *first);
        if (second == labels.end()) continue;
        const int64_t axis = first - labels.begin(), other = second - labels.begin();
        const Tensor square = move_axis(term.tensor, other, axis + 1);
        const Index& side = square.extent(axis);
        Shape flat = square.shape();
        flat.erase(flat.begin() + axis + 1);
        flat[axis] = side * side;
        Labels rest = labels;
        rest.erase(rest.begin() + other);
        Builder& builder = square.builder();
        return diagonalized(
            {gather(reshape(square, flat), iota(builder, side) * scalar_of(builder, side + 1), axis), rest});
    }
    return term;
}

Integers axes_of(const Term& term, const Labels& labels) {
    Integers axes;
    for (const int64_t label : labels) axes.push_back(std::ranges::find(term.labels, label) - term.labels.begin());
    return axes;
}

/// Sums over the other labels, and puts these in their order.
Tensor arranged(Term term, const Labels& labels) {
    if (const Labels summed = without(term.labels, labels); !summed.empty())
        term = {reduce(Opcode::Sum, term.tensor, axes_of(term, summed), false), within(term.labels, labels)};
    return transpose(term.tensor, axes_of(term, labels));
}

/// The product, summed over all labels but those that are still `needed`.
Term contracted(const Term& left, const Term& right, const Labels& needed, const Extents& extents) {
    const Labels shared = within(left.labels, right.labels);
    const Labels batch = within(shared, needed), inner = without(shared, needed);
    const Labels rows = within(without(left.labels, shared), needed),
                 columns = within(without(right.labels, shared), needed);
    const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
        Shape shape = shape_of(batch, extents);
        shape.insert(shape.end(), {product(shape_of(down, extents)), product(shape_of(across, extents))});
        return reshape(arranged(term, joined(joined(batch, down), across)), shape);
    };
    const Tensor a = matrices(left, rows, inner), b = matrices(right, inner, columns);
    const Labels labels = joined(joined(batch, rows), columns);
    return {reshape(cast(matmul(a, b), a.dtype()), shape_of(labels, extents)), labels};
}

Tensor einsum(const Call& call) {
    std::string equation = call.text_attribute("equation");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    std::vector<Term> terms = terms_of(equation.substr(0, arrow), call.inputs());
    const Extents extents = extents_of(terms);
    const Labels output = output_labels(
        arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)), terms, extents);

    for (Term& term : terms) term = diagonalized(squeezed(term));
    Term result = terms.front();
    for (size_t next = 1; next < terms.size(); ++next) {
        Labels needed = output;
        for (const Term& later : std::span(terms).subspan(next + 1)) needed = joined(needed, later.labels);
        result = contracted(result, terms[next], needed, extents);
    }
    return reshape(arranged(result, within(output, result.labels)), shape_of(output, extents));
}

}  // namespace

Rules einsum_rules() {
    return {{"Einsum", 12, einsum}};
}

}  // namespace Mln::Onnx
