// Operators for the tests, in C++.
#include <mln/c/dtype.h>
#include <mln/c/operator.h>
#include <mln/sdk/native/call.hpp>
#include <mln/sdk/operator.hpp>
#include <mln/sdk/publish.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace Native = Mln::Sdk::Native;

/// Gives all its attributes as numbers, so that a test sees what arrives.
struct Echo {
    static constexpr const char* name = "test.Echo";

    static std::vector<double> numbers_in(const mln_attribute* attribute) {
        std::vector<double> numbers;
        for (; attribute->name; ++attribute) {
            for (size_t i = 0; i < attribute->count; ++i) {
                if (attribute->integers) numbers.push_back(static_cast<double>(attribute->integers[i]));
                if (attribute->reals) numbers.push_back(attribute->reals[i]);
                if (attribute->bytes) numbers.push_back(static_cast<unsigned char>(attribute->bytes[i]));
                if (attribute->strings) numbers.push_back(std::stod(attribute->strings[i]));
            }
        }
        return numbers;
    }

    static void shape(const Native::Shapes& shapes) {
        const auto count = static_cast<int64_t>(numbers_in(shapes.c_call().attributes).size());
        shapes.set_output(0, MLN_F64, {Native::Shapes::fixed(count)});
    }
    static void run(const Native::Operands& operands) {
        std::ranges::copy(numbers_in(operands.c_call().attributes), operands.write<double>(0).begin());
    }
};

/// Adds the number in an asset, so many times.
class Shift {
public:
    static constexpr const char* name = "test.Shift";

    explicit Shift(const Native::Assets& assets) : amount_(std::stof(std::string(assets.asset("shift.txt")))) {}

    void run(const Native::Operands& operands) const {
        const auto times = static_cast<float>(operands.real("times", 1));
        if (times < 0) throw std::runtime_error("it cannot go back");
        std::ranges::transform(operands.read<float>(0), operands.write<float>(0).begin(),
                               [&](float value) { return value + times * amount_; });
    }

private:
    float amount_;
};

}  // namespace

PUBLISH(echo, Native::Operator<Echo>{})
PUBLISH(shift, Native::Operator<Shift>{})
