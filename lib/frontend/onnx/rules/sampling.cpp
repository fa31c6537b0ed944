#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules sampling_rules() {
    return {};
}

}  // namespace Mln::Onnx
