#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules slicing_rules() {
    return {};
}

}  // namespace Mln::Onnx
