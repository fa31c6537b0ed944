#include "ops/families.hpp"

namespace Mln {

Family resize_operators() {
    return {};
}

}  // namespace Mln
