// Fills mln_context.providers with the operators of an artifact's providers.
#pragma once

#include <mln/c/operator.h>

#include "artifact/fault.hpp"
#include "artifact/metadata.hpp"
#include "runtime/providers.hpp"

namespace Mln {

/// Sessions on any threads share it. The providers must outlive it.
class OperatorTable {
public:
    /// Throws a Fault if no provider has one of the model's operators.
    OperatorTable(const Metadata& metadata, const Providers& providers);
    OperatorTable(const OperatorTable&) = delete;
    OperatorTable& operator=(const OperatorTable&) = delete;

    const mln_operator_table* c_table() const { return &table_; }

    /// For an entrypoint that has just returned MLN_OPERATOR_FAILED on this thread.
    static Fault last_failure();

private:
    std::vector<mln_operator_slot> slots_;
    mln_operator_table table_{};
};

}  // namespace Mln
