#include "loop/transformations/random_nest.hpp"

#include <random>

#include "loop/text.hpp"

namespace Mln {
namespace {

using Words = std::vector<std::string>;

/// Every variable stays in 0..7, and a subscript adds at most 2 to it. Each draw is a statement of its own, as C++
/// leaves the order of arguments open.
class NestWriter {
public:
    explicit NestWriter(unsigned seed) : random_(seed) {}

    std::string kernel() {
        std::string text =
            "kernel nest(x: f32[9, 9], output a: f32[9, 9], output b: f32[9, 9], output c: f32[7, 7, 7], "
            "output sums: f32[7], output last: f32[1])";
        text += one_of({"", " exact"}) + " { dimension n in 0..7\n";
        text += nest({"i", "j", "k"});
        if (below(2) == 0) text += nest({"p", "q", "r"});
        return text + "}";
    }

private:
    size_t below(size_t limit) { return random_() % limit; }
    std::string one_of(const Words& words) { return words[below(words.size())]; }

    std::string nest(const Words& names) {
        const size_t choice = below(6);
        return choice < 4 ? recurrence(names[0], names[1]) : choice == 4 ? maps(names) : sums(names[0], names[1]);
    }

    /// Up to the opening brace. `outer` is a variable that the bounds may use, or a number.
    std::string head(const std::string& kind, const std::string& variable, const std::string& outer) {
        const std::string low = one_of({"0", "0", "0", "1", "2", "n / 3", outer});
        const std::string high = one_of({"n", "n", "7", "6", "4", low + " + 1", "min(n, " + outer + " + 3)"});
        const std::string stride = below(4) == 0 ? one_of({"2", "3", "-1", "-1", "-2"}) : "1";
        const std::string range = stride[0] == '-' ? fmt::format("{} - 1..{} - 1", high, low) : low + ".." + high;
        return fmt::format("{} {} in {} by {} {{\n", kind, variable, range, stride);
    }

    std::string near(const std::string& buffer, const std::string& i, const std::string& j) {
        const size_t down = below(3), across = below(3);
        return fmt::format("{}[{} + {}, {} + {}]", buffer, i, down, j, across);
    }

    std::string update(const std::string& buffer, const std::string& i, const std::string& j) {
        const std::string carried = near(one_of({buffer, buffer, "a", "x"}), i, j);
        return fmt::format("{}[{} + 1, {} + 1] = 0.5 * {} + x[{}, {}]\n", buffer, i, j, carried, j, i);
    }

    std::string recurrence(const std::string& i, const std::string& j) {
        std::string text = head("for", i, "0"), body = update("a", i, j);
        text += head("for", j, one_of({"0", i}));
        if (below(3) == 0) body += update("b", i, j);
        if (below(4) == 0)
            body += fmt::format("last[0] = {} + f32(index({}))\n", near(one_of({"x", "x", "a"}), i, j), j);
        if (below(3) == 0) {
            const std::string condition = one_of({j + " >= " + i, "2 * " + j + " >= n", "3 * " + j + " < 9 + " + i});
            body = fmt::format("if {} {{ {} }}\n", condition, body);
        }
        return text + body + "} }\n";
    }

    std::string maps(const Words& names) {
        const std::string &i = names[0], &j = names[1], &k = names[2];
        std::string text = head("map", i, "0");
        text += head("map", j, "0");
        text += head("map", k, one_of({"0", j}));
        text += fmt::format("c[{0}, {1}, {2}] = x[{2} / 2, {2} % 2] - {3}\n", i, j, k, near("a", i, j));
        return text + "} } }\n";
    }

    std::string sums(const std::string& i, const std::string& j) {
        std::string text = head("map", i, "0");
        text += head("reduce", j, one_of({"0", i}));
        return text + fmt::format("sums[{}] += 0.3 * {}\n}} }}\n", i, near("a", i, j));
    }

    std::mt19937 random_;
};

}  // namespace

Kernel random_nest(unsigned seed) {
    return parse_kernel(NestWriter(seed).kernel());
}

}  // namespace Mln
