// The words for the codes of operators and types in TFLite and Circle files. Negative codes are Circle's own.
#pragma once

#include <cstdint>
#include <mln/dtype.hpp>
#include <string>

namespace Mln::Circle {

std::string operator_name(int64_t code);
std::string type_name(int64_t code);
/// The type of that name, if mlnc has it.
std::optional<DType> dtype_of(std::string_view type);

}  // namespace Mln::Circle
