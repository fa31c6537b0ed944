#include "runtime/packed_call.hpp"

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::TensorView;

class SizeSolver {
public:
    SizeSolver(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry, size_t size)
        : entry_(entry), size_(size) {
        for (const Dimension& dimension : dimensions) {
            values_[dimension.name] = dimension.min;
            if (dimension.min != dimension.max && any_uses(entry.inputs, dimension.name)) open_.push_back(dimension);
        }
    }

    std::vector<TensorView> solve() {
        if (open_.size() > 1) refuse_to_guess(join_as(open_, [](const Dimension& each) { return each.name; }, " and "));
        if (!open_.empty()) solve_for(open_.front());
        if (bytes() != size_) reject(fmt::format("{}", bytes()));
        return views();
    }

private:
    /// Sizes grow with the dimension, so halving finds the least value at which the bytes have room.
    void solve_for(const Dimension& open) {
        const int64_t step = open.multiple_of, first = (open.min + step - 1) / step, last = open.max / step;
        const auto bytes_at = [&](int64_t steps) {
            values_[open.name] = steps * step;
            return bytes();
        };
        const auto choice = [&](int64_t steps) {
            return fmt::format("{} at {} = {}", bytes_at(steps), open.name, steps * step);
        };
        int64_t low = first;
        for (int64_t high = last; low < high;) {
            const int64_t middle = low + (high - low) / 2;
            if (bytes_at(middle) < size_)
                low = middle + 1;
            else
                high = middle;
        }
        if (bytes_at(low) < size_) reject("at most " + choice(low));
        if (bytes_at(low) > size_)
            reject(low == first ? "at least " + choice(low) : choice(low - 1) + ", and " + choice(low));
        if (low < last && bytes_at(low + 1) == size_) refuse_to_guess(open.name);
        values_[open.name] = low * step;
    }

    std::vector<TensorView> views() const {
        std::vector<TensorView> views;
        views.reserve(entry_.inputs.size());
        for (const Metadata::Port& port : entry_.inputs) views.push_back({port.dtype, extents_of(port.shape, values_)});
        return views;
    }

    size_t bytes() const {
        size_t total = 0;
        for (const TensorView& view : views()) total += byte_count(view.dtype, view.shape);
        return total;
    }

    [[noreturn]] void reject(const std::string& expected) const {
        throw Fault(MLN_WRONG_SIZE,
                    {fmt::format("the input of {} has the wrong size: it has {} bytes, but the graph takes {}",
                                 quote(entry_.logical_name), size_, expected),
                     {},
                     describe_inputs(entry_)});
    }

    [[noreturn]] void refuse_to_guess(const std::string& names) const {
        std::vector<std::string> notes = describe_inputs(entry_);
        notes.emplace_back("call it with `run`, whose tensors have shapes");
        throw Fault(MLN_WRONG_SHAPE, {fmt::format("a size of {} bytes does not determine {} for {}", size_, names,
                                                  quote(entry_.logical_name)),
                                      {},
                                      std::move(notes)});
    }

    const Metadata::Entrypoint& entry_;
    size_t size_;
    DimensionValues values_;
    std::vector<Dimension> open_;
};

}  // namespace

std::vector<TensorView> shapes_for_size(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry,
                                        size_t size) {
    return SizeSolver(dimensions, entry, size).solve();
}

void PackedCall::point_views_at(std::span<const std::byte> input) {
    if (size_ != input.size()) views_ = shapes_for_size(dimensions_, *entry_->signature, input.size());
    size_ = input.size();
    aligned_.clear();
    for (TensorView& view : views_) {
        view.bytes = input.first(byte_count(view.dtype, view.shape));
        input = input.subspan(view.bytes.size());
        if (reinterpret_cast<uintptr_t>(view.bytes.data()) % std::max(bits_of(view.dtype) / 8, 1) != 0)
            view.bytes = aligned_.emplace_back(view.bytes).bytes();
    }
}

Buffer PackedCall::run(Executor& executor, std::span<const std::byte> input) {
    point_views_at(input);
    const std::span<const Metadata::Port> results = results_of(*entry_->signature);
    if (results.size() != 1) {
        Buffer joined;
        for (const Runtime::Tensor& output : executor.run(*entry_, {views_})) joined.append(output.bytes());
        return joined;
    }
    // A single output, such as a language model's logits, is written in place.
    const DType dtype = results.front().dtype;
    Buffer output = Buffer::for_overwrite(byte_count(dtype, executor.plan_for(*entry_, views_).front()));
    const Runtime::OutputArray room{output.data(), output.size(), Runtime::MemoryKind::Host};
    output.resize(byte_count(dtype, executor.enqueue(*entry_, {views_}, {&room, 1}, std::nullopt).front()));
    executor.wait();
    return output;
}

}  // namespace Mln
