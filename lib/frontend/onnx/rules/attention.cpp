#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules attention_rules() {
    return {};
}

}  // namespace Mln::Onnx
