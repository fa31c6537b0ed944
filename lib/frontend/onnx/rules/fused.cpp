#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules fused_rules() {
    return {};
}

}  // namespace Mln::Onnx
