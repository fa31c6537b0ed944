// A change to a model that the manifest makes, by path, without touching the model's source.
#pragma once

#include <mln/sdk/publish.hpp>
#include <mln/sdk/tensor.hpp>

#include <functional>
#include <span>

namespace Mln::Sdk {

/// Returns what replaces `output`, which `module` made of `inputs`. It builds that with the module's `operations`, and
/// may give the module parameters and children. It is called at each place that it is bound to, in each entrypoint.
using GraphHook = std::function<Tensor(Module& module, const Tensor& output, std::span<const Tensor> inputs)>;

inline PublishedObject to_export(GraphHook hook) {
    return {"hook", std::move(hook)};
}

}  // namespace Mln::Sdk
