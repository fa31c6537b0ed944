// allocate c[16, 16] private; map i, j { c[i, j] = 0 }; reduce k { map i, j { c[i, j] += ... } }; map i, j { ... }
//   =>   allocate c[16, 16] fragment; map i fragment { ... }; reduce k mma { ... }; map i fragment { ... }
#include <algorithm>

#include "loop/barriers.hpp"
#include "loop/instructions.hpp"
#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

/// The loops over the rows of the result in all the nests that use it, but for the product. 0 for a use that has none.
std::set<ElementId> row_loops(const Kernel& kernel, const KernelBuffer& result, ElementId product) {
    std::set<ElementId> loops;
    for (const Occurrence& use : occurrences(kernel.body, Scope(kernel), result.name)) {
        if (use.scope.buffers.at(result.name) != &result) continue;
        if (std::ranges::count(use.scope.loops, product, &Statement::id) > 0) continue;
        const auto rows = std::ranges::find_if(use.scope.loops, [&](const Statement* each) {
            return use.access->indices.front().is_variable(each->as<Loop>()->variable);
        });
        loops.insert(rows != use.scope.loops.end() && !require_serial_loop(**rows) ? (*rows)->id : 0);
    }
    return loops;
}

}  // namespace

Refusal TensorCoreTiling::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    if (Refusal refusal = require_free_order(kernel, *site.loop(), DType::Float32)) return refusal;
    MatrixProduct product;
    if (Refusal refusal = match_matrix_product(*site.loop(), site.scope.buffers, site.scope.ranges, product))
        return refusal;
    const KernelBuffer& result = *site.scope.buffers.at(product.result);
    if (result.space != MemorySpace::Private) return refuse("{} is not private", result.name);
    if (row_loops(kernel, result, loop).contains(0))
        return refuse("{} is also used outside plain loops over its rows", result.name);
    return accepted;
}

void TensorCoreTiling::apply(Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    MatrixProduct product;
    match_matrix_product(*site.loop(), site.scope.buffers, site.scope.ranges, product);
    const KernelBuffer& result = *site.scope.buffers.at(product.result);
    const_cast<KernelBuffer&>(result).space = MemorySpace::Fragment;
    position_of(kernel, loop).loop().binding = Binding::Mma;
    for (const ElementId rows : row_loops(kernel, result, loop)) {
        position_of(kernel, rows).loop().binding = Binding::Fragment;
        share_results(kernel, rows);
    }
    add_barriers(kernel);
}

}  // namespace Mln
