// Tests of a step as text: IR in, steps, and the IR or the refusal expected.
#pragma once

#include "loop/transformations.hpp"

namespace Mln {

/// Statements get their ids in the order of the text, from 1.
class Trial {
public:
    /// The body of a kernel with this head, followed by `flags`:
    ///
    ///     kernel k(x: f32[n], m: f32[n, 10], constant w: f32[10, 7], ids: i64[n], output y: f32[n],
    ///              output z: f32[n, 10])
    ///
    /// where n is in 1..100.
    explicit Trial(const std::string& body, const std::string& flags = "");
    explicit Trial(const Kernel& kernel);

    /// Takes a step, and checks all that must hold after any: its JSON, its replay and the kernel's meaning.
    template <typename T>
    auto apply(const T& transformation) {
        return recorder_.apply(transformation);
    }

    template <typename T>
    std::string refusal(const T& transformation) const {
        return recorder_.check(transformation).value_or("accepted");
    }

    const Kernel& kernel() const { return recorder_.ir(); }
    /// Compares the kernel's body, but for the amount of blank space.
    void expect(const std::string& body) const;

private:
    Recorder<Kernel> recorder_;
};

/// Expects the steps to go through JSON unchanged, and to turn `original` into `result` again.
void expect_replay(const Kernel& original, std::span<const Step> steps, const Kernel& result);

}  // namespace Mln
