#include "ops/families.hpp"

namespace Mln {

Family convolution_operators() {
    return {};
}

}  // namespace Mln
