#include "ops/families.hpp"

namespace Mln {

Family joining_operators() {
    return {};
}

}  // namespace Mln
