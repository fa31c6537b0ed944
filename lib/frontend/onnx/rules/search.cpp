#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules search_rules() {
    return {};
}

}  // namespace Mln::Onnx
