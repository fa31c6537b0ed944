#include "frontend/onnx/registry.hpp"

namespace Mln::Onnx {

ItemRules sequence_rules() {
    return {};
}

}  // namespace Mln::Onnx
