// Kernels written by hand in LLVM IR, so that the simulator is tested apart from the code generator that it judges.
#pragma once

#include <functional>

#include "codegen/compiled.hpp"
#include "runtime/simulator/simulator.hpp"

namespace Mln::HandWritten {

using Words = std::vector<uint32_t>;

/// 0, 1, 2 and so on.
Words counting(size_t count);
Words tabulate(uint32_t count, const std::function<uint32_t(uint32_t)>& word);

/// The entry `k` has words `%in` and `%out` and a number `%n`. `%t` and `%b` are the x of its thread and block, and
/// `%in.t`, `%out.t` and `%shared.t` point to word `%t`. `%shared.u` points to the word of the neighbour, `%t ^ 1`.
/// BARRIER stands for the call of one.
std::string image_of(const std::string& body, const std::string& attributes = {}, const Target& target = find_target());
SimulatedModule kernel(const std::string& body);

struct Setting {
    int64_t n = 0;
    std::array<uint32_t, 3> grid{1, 1, 1}, block{32, 1, 1};
    uint32_t shared_bytes = 512;
    Words in = counting(128);
    size_t out_words = 32;
};

/// Gives `%out`.
Words run(const SimulatedModule& module, const Setting& setting = {});
/// Fails the test if the launch succeeds.
std::string fault_of(const SimulatedModule& module, const Setting& setting = {});

}  // namespace Mln::HandWritten
