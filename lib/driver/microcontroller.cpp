#include "driver/microcontroller.hpp"

#include <algorithm>

#include "support/diagnostic.hpp"
#include "support/lexer.hpp"

namespace Mln {

bool is_skipped_on_microcontrollers(std::string_view pass) {
    static const std::vector<std::string_view> skipped{
        "batch-slices", "winograd", "separable-resize", "blocked-attention", "chains",
    };
    return std::ranges::count(skipped, pass) > 0;
}

void require_32_bit_sizes(const Metadata& metadata) {
    const auto require = [&](const std::string& what, int64_t bytes) {
        if (bytes <= INT32_MAX) return;
        throw Error(Diagnostic{fmt::format("{} would take {} bytes, which is too much for the 32-bit addresses of {}",
                                           what, bytes, metadata.triple),
                               {},
                               {"bound the dimensions more tightly, or take a smaller model"}});
    };
    require("the weights", metadata.weight_bytes);
    require("the state", state_bytes(metadata));
    for (const Metadata::Entrypoint& entry : metadata.entrypoints) {
        std::vector<Dimension> dimensions = metadata.dimensions;
        dimensions.insert(dimensions.end(), entry.found.begin(), entry.found.end());
        for (const auto* ports : {&entry.inputs, &entry.outputs})
            for (const Metadata::Port& port : *ports)
                require(quote(port.name), Ranges(dimensions).upper_bound(bytes_of(port.dtype, port.shape)).value_or(0));
        require("the workspace", entry.shared_bytes + entry.worker_bytes);
    }
}

}  // namespace Mln
