#include "ops/families.hpp"

namespace Mln {

Family scatter_operators() {
    return {};
}

}  // namespace Mln
