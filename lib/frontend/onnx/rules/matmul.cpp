#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules matmul_rules() {
    return {};
}

}  // namespace Mln::Onnx
