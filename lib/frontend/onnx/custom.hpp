// Imports a node whose operator a provider supplies.
#pragma once

#include "frontend/onnx/walker.hpp"

namespace Mln::Onnx {

Items import_supplied(Context& context, const Operation& operation, const Arguments& arguments, const Items& inputs);

}  // namespace Mln::Onnx
