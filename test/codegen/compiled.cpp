#include "codegen/compiled.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <ranges>

#include "loop/text.hpp"
#include "runtime/thread_pool.hpp"

namespace Mln {
namespace {

enum class Edge { Start, End };

/// Bytes that touch an inaccessible page at one edge, and poison at the other.
class FencedMemory {
public:
    FencedMemory(size_t size, Edge edge) : size_(size), room_((size / page_ + 2) * page_) {
        void* mapping = mmap(nullptr, room_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) bug("cannot map memory");
        open_ = static_cast<uint8_t*>(mapping) + page_;
        if (mprotect(open_, room_, PROT_READ | PROT_WRITE) != 0) bug("cannot open memory");
        std::memset(open_, poison, room_);
        data_ = edge == Edge::Start ? open_ : open_ + room_ - size;
    }
    FencedMemory(const FencedMemory&) = delete;
    ~FencedMemory() { munmap(open_ - page_, room_ + 2 * page_); }

    uint8_t* data() const { return data_; }
    bool keeps_its_poison() const {
        const auto intact = [](uint8_t byte) { return byte == poison; };
        return std::all_of(open_, data_, intact) && std::all_of(data_ + size_, open_ + room_, intact);
    }

private:
    static constexpr uint8_t poison = 0xA5;
    const size_t page_ = sysconf(_SC_PAGESIZE);
    size_t size_, room_;
    uint8_t *open_, *data_;
};

uint64_t stored_bits(DType dtype, const Scalar& value) {
    if (!is_float(dtype)) return std::get<int64_t>(value);
    const double real = std::get<double>(value);
    if (dtype == DType::Float64) return std::bit_cast<uint64_t>(real);
    if (dtype == DType::Float32) return std::bit_cast<uint32_t>(static_cast<float>(real));
    if (std::isnan(real)) return 0x7FFF;
    const auto is_below = [&](int bits) { return value_of_half(dtype, bits) < std::abs(real); };
    return *std::ranges::partition_point(std::views::iota(0, 0x8000), is_below) | (std::signbit(real) ? 0x8000 : 0);
}

Scalar scalar_of(DType dtype, uint64_t bits) {
    if (dtype == DType::Float64) return std::bit_cast<double>(bits);
    if (dtype == DType::Float32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (is_float(dtype)) return value_of_half(dtype, bits);
    // A bool that is neither 0 nor 1 has to show.
    return convert(static_cast<int64_t>(bits), dtype == DType::Bool ? DType::UInt8 : dtype);
}

Data run(LoadedKernels& loaded, size_t position, const Kernel& kernel, const Sizes& sizes, Data data, Edge edge) {
    std::deque<FencedMemory> memories;
    std::vector<void*> pointers;
    for (size_t i = 0; i < data.size(); ++i) {
        const DType dtype = kernel.arguments[i].dtype;
        pointers.push_back(memories.emplace_back(data[i].size() * bits_of(dtype) / 8, edge).data());
        write_elements(data[i], dtype, pointers[i]);
    }
    std::vector<int64_t> dimensions(kernel.dimensions.size());
    std::ranges::transform(kernel.dimensions, dimensions.begin(),
                           [&](const auto& each) { return sizes.at(each.name); });
    EXPECT_EQ(loaded.run(position, dimensions, pointers), MLN_OK);
    for (size_t i = 0; i < data.size(); ++i) {
        EXPECT_TRUE(memories[i].keeps_its_poison()) << kernel.arguments[i].name;
        read_elements(data[i], kernel.arguments[i].dtype, pointers[i]);
    }
    return data;
}

}  // namespace

void write_elements(const Elements& elements, DType dtype, void* memory) {
    const size_t width = bits_of(dtype) / 8;
    for (size_t at = 0; at < elements.size(); ++at) {
        const uint64_t bits = stored_bits(dtype, elements[at]);
        std::memcpy(static_cast<std::byte*>(memory) + at * width, &bits, width);
    }
}

void read_elements(Elements& elements, DType dtype, const void* memory) {
    const size_t width = bits_of(dtype) / 8;
    for (size_t at = 0; at < elements.size(); ++at) {
        uint64_t bits = 0;
        std::memcpy(&bits, static_cast<const std::byte*>(memory) + at * width, width);
        elements[at] = scalar_of(dtype, bits);
    }
}

std::vector<Target> runnable_targets() {
    const Target native = find_target();
    std::vector targets{native, find_target({}, baseline_cpu(native.architecture))};
    if (std::ranges::count(native.features, "avx512f") > 0) targets.push_back(find_target({}, "x86-64-v3"));
    return targets;
}

double value_of_half(DType dtype, uint16_t bits) {
    const int fraction_bits = dtype == DType::Float16 ? 10 : 7, highest = 0x7FFF >> fraction_bits;
    const int exponent = (bits & 0x7FFF) >> fraction_bits, fraction = bits & ((1 << fraction_bits) - 1);
    const double sign = bits >> 15 ? -1 : 1;
    if (exponent == highest) return fraction == 0 ? sign * INFINITY : NAN;
    const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
    return sign * std::ldexp(significand, std::max(exponent, 1) - highest / 2 - fraction_bits);
}

void expect_compiled_as_evaluated(const std::vector<Case>& cases, double tolerance,
                                  const std::vector<Target>& targets) {
    std::vector<Kernel> kernels(cases.size());
    std::ranges::transform(cases, kernels.begin(), &Case::kernel);
    const ThreadPool pool(3);
    for (const Target& target : targets) {
        LoadedKernels loaded(kernels, target);
        const mln_context alone = loaded.context;
        for (size_t i = 0; i < cases.size(); ++i) {
            const auto& [kernel, given] = cases[i];
            for (const Sizes& sizes : awkward_sizes(kernel)) {
                SCOPED_TRACE(fmt::format("{} at {}\n{}", target.cpu, testing::PrintToString(sizes), text_of(kernel)));
                const Data data = given.empty() ? random_arguments(kernel, sizes) : given;
                const Data expected = evaluated(kernel, sizes, data);
                for (const Edge edge : {Edge::Start, Edge::End}) {
                    loaded.context = alone;
                    if (edge == Edge::End) pool.attach(loaded.context);
                    const Data actual = run(loaded, i, kernel, sizes, data, edge);
                    EXPECT_EQ(first_difference(kernel, expected, actual, tolerance), "");
                }
            }
        }
    }
}

}  // namespace Mln
