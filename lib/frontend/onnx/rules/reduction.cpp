#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules reduction_rules() {
    return {};
}

}  // namespace Mln::Onnx
