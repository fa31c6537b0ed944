#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

Rules indexing_rules() {
    return {};
}

}  // namespace Mln::Onnx
