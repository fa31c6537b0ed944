#include "artifact/metadata.hpp"

namespace Mln {

std::string type_text(const Metadata::Port& port) {
    return fmt::format("{} {}", name_of(port.dtype), text_of(port.shape));
}

}  // namespace Mln
