#include "ops/families.hpp"

namespace Mln {

Family compressed_operators() {
    return {};
}

}  // namespace Mln
