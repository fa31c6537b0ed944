// Running one operator on arrays, and writing down what it should give.
#pragma once

#include "ops/interpreter.hpp"

namespace Mln::Test {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN(), inf = std::numeric_limits<double>::infinity();

/// As an attribute's text.
std::string list(const Extents& numbers);

std::vector<Array> results(const std::string& opcode, const std::vector<Array>& operands,
                           const std::string& attributes = "");
Array result(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes = "");
/// The message of the Error that the operator must give, without its place and source line.
std::string refusal(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes = "");
void expect_refusal(const std::string& opcode, const std::vector<Array>& operands, const std::string& attributes,
                    const std::string& reason);

/// Broadcasts: leading subscripts that the array has no axis for, and those of axes of extent 1, are ignored.
double at(const Array& array, const Extents& place);
Array tabulate(const Extents& shape, const std::function<double(const Extents&)>& element);
Array row(const std::vector<double>& values, DType dtype = DType::Float32);
Array scalar(double value, DType dtype = DType::Float32);
/// The same values, as another type.
Array typed(Array array, DType dtype);

double sum(int64_t count, const std::function<double(int64_t)>& term);
/// These give NaN if either is NaN.
double greater(double a, double b);
double lesser(double a, double b);

}  // namespace Mln::Test
