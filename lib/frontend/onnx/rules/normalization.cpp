#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules normalization_rules() {
    return {};
}

}  // namespace Mln::Onnx
