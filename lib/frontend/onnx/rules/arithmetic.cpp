#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules arithmetic_rules() {
    return {};
}

}  // namespace Mln::Onnx
