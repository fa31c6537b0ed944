// Tensors and graphs' signatures, as mln/c/request.h lays them out.
#pragma once

#include <mln/c/request.h>

#include "runtime/orchestrator/answer.hpp"
#include "runtime/sandbox/sandbox.hpp"

namespace Mln {

/// The tensors that an array of mln_request_tensor describes, as views of the sandbox's memory. Throws a Fault unless
/// each one is whole, aligned and of a size that suits its type and shape.
std::vector<Runtime::TensorView> read_tensors(Sandbox& sandbox, mln_range array);

/// For MLN_REQUEST_RUN.
Answer answer_with(std::vector<Runtime::Tensor> outputs);
/// For MLN_REQUEST_GRAPH.
Answer answer_with(const GraphView& graph);

}  // namespace Mln
