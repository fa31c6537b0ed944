#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules shape_rules() {
    return {};
}

}  // namespace Mln::Onnx
