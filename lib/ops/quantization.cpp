#include "ops/families.hpp"

namespace Mln {

Family quantization_operators() {
    return {};
}

}  // namespace Mln
