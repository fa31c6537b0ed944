#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules scatter_rules() {
    return {};
}

}  // namespace Mln::Onnx
