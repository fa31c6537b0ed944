// Transformations, and the Recorder: the only way to change IR once it is built.
#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "support/diagnostic.hpp"
#include "transform/step.hpp"

namespace Mln {

/// Why a transformation does not apply, or nothing if it does.
using Refusal = std::optional<std::string>;
inline constexpr std::nullopt_t accepted = std::nullopt;

template <typename... Values>
Refusal refuse(fmt::format_string<Values...> format, Values&&... values) {
    return fmt::format(format, std::forward<Values>(values)...);
}

/// A step was refused that its caller was sure of.
class UnexpectedRefusal : public std::logic_error {
public:
    using std::logic_error::logic_error;
};

/// A plain struct of arguments. `check` may take it that every target exists; `apply`, that `check` accepted.
/// `apply` returns handles to what it made.
template <typename T, typename IR>
concept Transformation = requires(T transformation, Arguments& arguments, IR& ir) {
    { T::name } -> std::convertible_to<std::string_view>;
    transformation.declare(arguments);
    { std::as_const(transformation).check(std::as_const(ir)) } -> std::same_as<Refusal>;
    std::as_const(transformation).apply(ir);
};

template <typename T>
Arguments arguments_of(T& transformation) {
    Arguments arguments;
    transformation.declare(arguments);
    return arguments;
}

/// Owns the IR and shows it read-only. `element_type(ir, id)` gives an element's type, or nothing if there is none.
template <typename IR>
class Recorder {
public:
    using Observer = std::function<void(const Step&, const IR&)>;

    explicit Recorder(IR ir) : ir_(std::move(ir)) {}

    const IR& ir() const { return ir_; }
    const std::vector<Step>& steps() const { return steps_; }
    /// Is called after each step.
    void observe(Observer observer) { observer_ = std::move(observer); }

    template <Transformation<IR> T>
    Refusal check(T transformation) const {
        for (const Element& target : arguments_of(transformation).write(T::name).subgraph)
            if (!element_type(ir_, target.id)) return refuse("there is no element #{}", target.id);
        if (Refusal refusal = transformation.check(ir_)) return refusal;
        return rehearse(transformation);
    }

    /// Applies the transformation, or leaves the IR as it was and says why.
    template <Transformation<IR> T>
    Refusal try_apply(const T& transformation) {
        Refusal refusal = check(transformation);
        if (!refusal) commit(transformation);
        return refusal;
    }

    /// For callers that know that it applies: a refusal is their bug.
    template <Transformation<IR> T>
    auto apply(const T& transformation) {
        if (const Refusal refusal = check(transformation))
            throw UnexpectedRefusal(fmt::format("{} was refused: {}", text_of(describe(transformation)), *refusal));
        return commit(transformation);
    }

    template <Transformation<IR> T>
    Step describe(T transformation) const {
        Step step = arguments_of(transformation).write(T::name);
        for (Element& target : step.subgraph) target.type = element_type(ir_, target.id).value_or("missing");
        return step;
    }

private:
    /// An IR may have rules that hold for all transformations. No step may break one that held before it.
    template <typename T>
    Refusal rehearse(const T& transformation) const {
        if constexpr (requires { needs_rehearsal(ir_); }) {
            if (!needs_rehearsal(ir_)) return accepted;
            IR copy = ir_;
            transformation.apply(copy);
            if (Refusal broken = broken_rule(copy); broken && !broken_rule(ir_)) return broken;
        }
        return accepted;
    }

    template <typename T>
    auto commit(const T& transformation) {
        steps_.push_back(describe(transformation));
        if constexpr (std::is_void_v<decltype(transformation.apply(ir_))>) {
            transformation.apply(ir_);
            notify();
        } else {
            auto handles = transformation.apply(ir_);
            notify();
            return handles;
        }
    }

    void notify() const {
        if (observer_) observer_(steps_.back(), ir_);
    }

    IR ir_;
    std::vector<Step> steps_;
    Observer observer_;
};

}  // namespace Mln
