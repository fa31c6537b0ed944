#include "ops/families.hpp"

namespace Mln {

Family logic_operators() {
    return {};
}

}  // namespace Mln
