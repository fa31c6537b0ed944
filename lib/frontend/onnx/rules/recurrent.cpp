#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules recurrent_rules() {
    return {};
}

}  // namespace Mln::Onnx
