#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules signal_rules() {
    return {};
}

}  // namespace Mln::Onnx
