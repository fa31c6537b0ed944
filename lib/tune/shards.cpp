#include "tune/shards.hpp"

#include <algorithm>

#include "report/cost.hpp"

namespace Mln {
namespace {

/// A byte from memory takes about as long as so many operations.
constexpr double operations_of_byte = 8;

double work_of_call(const Kernel& kernel) {
    const Ranges ranges(kernel.dimensions);
    const auto most = [&](const Index& count) { return static_cast<double>(ranges.upper_bound(count).value_or(0)); };
    return std::max({most(float_operations(kernel)), operations_of_byte * most(bytes_moved(kernel)), 1.0});
}

}  // namespace

std::vector<bool> kernels_of_shard(const Program& lowered, Shard shard) {
    std::map<std::string, double> calls;
    for (const Host::Function& function : lowered.functions)
        Host::walk(function.body, [&](const Host::Statement& statement) {
            if (const auto* call = std::get_if<Host::Call>(&statement.node)) ++calls[call->kernel];
        });
    std::multimap<double, size_t, std::greater<>> heaviest_first;
    for (size_t i = 0; i < lowered.kernels.size(); ++i)
        heaviest_first.emplace(calls[lowered.kernels[i].name] * work_of_call(lowered.kernels[i]), i);

    std::vector<double> loads(std::min(shard.count, lowered.kernels.size()));
    std::vector<bool> is_own(lowered.kernels.size());
    for (const auto& [work, kernel] : heaviest_first) {
        const auto lightest = std::ranges::min_element(loads);
        *lightest += work;
        is_own[kernel] = static_cast<size_t>(lightest - loads.begin()) + 1 == shard.number;
    }
    return is_own;
}

}  // namespace Mln
