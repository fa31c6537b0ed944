#include "loop/transformations/meaning.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "loop/strides.hpp"
#include "loop/text.hpp"
#include "loop/verify.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

Elements noise(DType dtype, int64_t count, size_t seed) {
    std::mt19937 random(seed);
    Elements elements;
    while (std::ssize(elements) < count) {
        const auto number = static_cast<double>(random() % (is_float(dtype) ? 33 : 3));
        elements.push_back(convert(is_float(dtype) ? number / 8 - 2 : number, dtype));
    }
    return elements;
}

Elements packed(const KernelBuffer& buffer, Sizes values, const Elements& source) {
    const Packing& packing = *buffer.packing;
    Elements elements;
    for (int64_t position = 0; position < product(buffer.shape).evaluate(values); ++position) {
        const Shape subscripts = delinearize(position, buffer.shape);
        for (size_t axis = 0; axis < subscripts.size(); ++axis)
            values[packing.axes[axis]] = subscripts[axis].evaluate(values);
        int64_t address = 0;
        bool inside = true;
        for (size_t axis = 0; axis < packing.indices.size(); ++axis) {
            const int64_t at = packing.indices[axis].evaluate(values);
            const int64_t extent = packing.source_shape[axis].evaluate(values);
            inside = inside && at >= 0 && at < extent;
            address = address * extent + at;
        }
        elements.push_back(inside ? source.at(address) : convert(0.0, buffer.dtype));
    }
    return elements;
}

bool agree(const Scalar& expected, const Scalar& actual, double tolerance) {
    if (std::holds_alternative<int64_t>(expected)) return expected == actual;
    const double a = std::get<double>(expected), b = std::get<double>(actual);
    if (std::isnan(a)) return std::isnan(b);
    if (tolerance == 0 || std::isinf(a)) return a == b && std::signbit(a) == std::signbit(b);
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(a));
}

Kernel backwards(Kernel kernel) {
    walk_mutable(kernel.body, [&](Statement& statement) {
        Loop* loop = statement.as<Loop>();
        if (!loop || loop->kind == LoopKind::For || (loop->kind == LoopKind::Reduce && kernel.exact)) return;
        const Index last = loop->begin + (trip_count(*loop) - 1) * loop->stride;
        substitute(loop->body, {{loop->variable, loop->begin + last - Index::variable(loop->variable)}});
    });
    return kernel;
}

}  // namespace

std::vector<Sizes> awkward_sizes(const Kernel& kernel) {
    std::vector<Sizes> all;
    for (const int64_t wish : {0, 2, 7, 17, 24}) {
        Sizes sizes;
        for (const Dimension& each : kernel.dimensions) {
            const int64_t size = round_up(wish + std::ssize(sizes) * (wish % 3), each.multiple_of).evaluate({});
            sizes[each.name] = std::clamp(size, each.min, each.max);
        }
        if (std::ranges::count(all, sizes) == 0) all.push_back(std::move(sizes));
    }
    return all;
}

Data random_arguments(const Kernel& kernel, const Sizes& sizes) {
    Data data;
    for (const KernelBuffer& argument : kernel.arguments) {
        const Index count = argument.packing ? product(argument.packing->source_shape) : span_of(argument);
        const Elements elements = noise(argument.dtype, count.evaluate(sizes), data.size());
        data.push_back(argument.packing ? packed(argument, sizes, elements) : elements);
    }
    return data;
}

Data evaluated(const Kernel& kernel, const Sizes& sizes, Data arguments) {
    evaluate(kernel, sizes, arguments);
    return arguments;
}

std::string first_difference(const Kernel& kernel, const Data& expected, const Data& actual, double tolerance) {
    for (size_t i = 0; i < expected.size(); ++i) {
        const KernelBuffer& buffer = kernel.arguments[i];
        const auto text = [&](const Scalar& value) { return text_of(Expr{.dtype = buffer.dtype, .constant = value}); };
        for (size_t at = 0; buffer.role == Role::Output && at < expected[i].size(); ++at)
            if (!agree(expected[i][at], actual[i].at(at), tolerance))
                return fmt::format("element {} of {} is {}, not {}", at, buffer.name, text(actual[i][at]),
                                   text(expected[i][at]));
    }
    return {};
}

void expect_same_meaning(const Kernel& before, const Kernel& after) {
    const std::string text = text_of(after);
    SCOPED_TRACE(text);
    ASSERT_NO_THROW(verify(after));
    EXPECT_EQ(text_of(parse_kernel(text)), text);
    const std::vector forms{after, backwards(after)};
    for (const Sizes& sizes : awkward_sizes(before)) {
        SCOPED_TRACE(testing::PrintToString(sizes));
        const Data expected = evaluated(before, sizes, random_arguments(before, sizes));
        for (const Kernel& form : forms) {
            Data actual;
            ASSERT_NO_THROW(actual = evaluated(form, sizes, random_arguments(form, sizes)));
            ASSERT_EQ(first_difference(before, expected, actual, before.exact ? 0 : reordering_tolerance), "")
                << (&form == forms.data() ? "forwards" : "backwards");
        }
    }
}

}  // namespace Mln
