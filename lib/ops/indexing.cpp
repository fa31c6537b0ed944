#include "ops/families.hpp"

namespace Mln {

Family indexing_operators() {
    return {};
}

}  // namespace Mln
