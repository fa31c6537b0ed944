#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules loss_rules() {
    return {};
}

}  // namespace Mln::Onnx
