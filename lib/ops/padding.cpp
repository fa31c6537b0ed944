#include "ops/families.hpp"

namespace Mln {

Family padding_operators() {
    return {};
}

}  // namespace Mln
