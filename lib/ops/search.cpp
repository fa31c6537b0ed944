#include "ops/families.hpp"

namespace Mln {

Family search_operators() {
    return {};
}

}  // namespace Mln
