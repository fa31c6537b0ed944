#include "ops/families.hpp"

namespace Mln {

Family recurrent_operators() {
    return {};
}

}  // namespace Mln
