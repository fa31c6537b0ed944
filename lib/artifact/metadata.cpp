#include "artifact/metadata.hpp"

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln {

std::string type_text(const Metadata::Port& port) {
    return fmt::format("{} {}", name_of(port.dtype), text_of(port.shape));
}

std::vector<std::string> extensions_in(const Metadata& metadata, uint64_t bits) {
    std::vector<std::string> names;
    for (const std::string& extension : metadata.extensions) {
        if ((bits & 1) != 0) names.push_back(extension);
        bits >>= 1;
    }
    return names;
}

bool is_bare_metal(const Metadata& metadata) {
    return metadata.triple.find("-none-") != std::string::npos;
}

int64_t state_bytes(const Metadata& metadata) {
    int64_t bytes = 0;
    for (const Metadata::Entrypoint& entry : metadata.entrypoints) bytes = std::max(bytes, entry.state_bytes);
    return bytes;
}

std::vector<std::string> state_layout(const Metadata& metadata) {
    std::vector<std::string> lines;
    lines.reserve(metadata.states.size() + 1);
    for (const auto& [tensor, offset] : metadata.states)
        lines.push_back(fmt::format("{} as {} at {}", quote(tensor.name), type_text(tensor), offset));
    lines.push_back(fmt::format("a size of {} bytes", state_bytes(metadata)));
    return lines;
}

std::string text_of(const Metadata::Gpu& gpu) {
    return fmt::format("{} ({})", gpu.simulated ? "cuda-sim" : fmt::format("cuda:{}", gpu.ordinal), gpu.architecture);
}

}  // namespace Mln
