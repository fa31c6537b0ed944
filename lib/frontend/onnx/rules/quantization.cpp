#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules quantization_rules() {
    return {};
}

}  // namespace Mln::Onnx
