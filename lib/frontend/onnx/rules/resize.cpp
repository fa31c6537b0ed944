#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules resize_rules() {
    return {};
}

}  // namespace Mln::Onnx
