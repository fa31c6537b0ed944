#include "frontend/onnx/registry.hpp"

namespace Mln::Onnx {

ItemRules control_rules() {
    return {};
}

}  // namespace Mln::Onnx
