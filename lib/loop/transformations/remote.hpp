// The step that stands for others, which a cache holds.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Takes the steps that an HTTP cache has under the kernel's hash. Whoever has a cache puts those in its place before
/// they reach the Recorder (driver/tuning). So it is never recorded, and a replay never uses a network.
struct RPCNodeTransform {
    static constexpr std::string_view name = "RPCNodeTransform";

    static void declare(Arguments& /*arguments*/) {}
    static Refusal check(const Kernel& /*kernel*/) {
        return refuse(
            "it needs a cache, which only the first step of `mlnc opt --cache URL` has; a record holds the "
            "fetched steps instead");
    }
    static void apply(Kernel& /*kernel*/) { bug("{} reached the Recorder", name); }
};

}  // namespace Mln
