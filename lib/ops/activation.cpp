#include "ops/families.hpp"

namespace Mln {

Family activation_operators() {
    return {};
}

}  // namespace Mln
