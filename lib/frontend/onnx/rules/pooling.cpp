#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules pooling_rules() {
    return {};
}

}  // namespace Mln::Onnx
