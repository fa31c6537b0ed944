#include "artifact/metadata.hpp"

namespace Mln {

std::string type_text(const Metadata::Port& port) {
    return fmt::format("{} {}", name_of(port.dtype), text_of(port.shape));
}

std::string text_of(const Metadata::Gpu& gpu) {
    return fmt::format("{} ({})", gpu.simulated ? "cuda-sim" : fmt::format("cuda:{}", gpu.ordinal), gpu.architecture);
}

}  // namespace Mln
