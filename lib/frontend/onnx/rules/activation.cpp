#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules activation_rules() {
    return {};
}

}  // namespace Mln::Onnx
