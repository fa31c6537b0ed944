#include "support/limits.hpp"

namespace Mln {

Diagnostic Limit::refusal(double size, std::string_view complaint) const {
    const auto digits = [](double number) {
        return number < 1e15 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
    };
    const std::string measured = fmt::format(fmt::runtime(measure), digits(size));
    return {fmt::format("{}: {}, over the limit of {}", complaint, measured, digits(static_cast<double>(most))),
            {},
            {std::string(advice)}};
}

}  // namespace Mln
