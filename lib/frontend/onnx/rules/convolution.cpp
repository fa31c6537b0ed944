#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules convolution_rules() {
    return {};
}

}  // namespace Mln::Onnx
