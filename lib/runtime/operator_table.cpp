#include "runtime/operator_table.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "support/lexer.hpp"

namespace Mln {
namespace {

static_assert(int{MLN_OPERATOR_FAILED} == int{MLN_PROVIDER_FAILED});

/// Operators run on the thread that called the entrypoint. It allocates nothing, as no exception could pass through
/// compiled code.
thread_local std::array<char, 1024> failure;

void keep_failure(void* /*user*/, const mln_operator_call* call, const char* message) {
    std::snprintf(failure.data(), failure.size(), "the operator %s failed in node \"%s\": %s", call->self->name,
                  call->node, message);
}

}  // namespace

OperatorTable::OperatorTable(const Metadata& metadata, const Providers& providers) {
    for (const std::string& name : metadata.operators) {
        const auto found = std::ranges::find(providers.operators(), name,
                                             [](const Providers::Operator& each) { return each.table->name; });
        if (found == providers.operators().end())
            fail_with(MLN_PROVIDER_FAILED, "{} calls the operator {}, which none of its providers supplies",
                      metadata.name, quote(name));
        slots_.push_back({found->table, found->shared});
    }
    table_ = {sizeof table_, slots_.data(), slots_.size(), keep_failure, nullptr};
}

Fault OperatorTable::last_failure() {
    return {MLN_PROVIDER_FAILED, {failure.data()}};
}

}  // namespace Mln
