#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules logic_rules() {
    return {};
}

}  // namespace Mln::Onnx
