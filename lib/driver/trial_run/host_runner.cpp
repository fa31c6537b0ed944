#include "driver/trial_run/host_runner.hpp"

#include <algorithm>
#include <cstring>

#include "driver/arrays.hpp"
#include "runtime/binding.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Host::Storage;
using Runtime::Tensor;

class HostRunner {
public:
    HostRunner(const Program& program, const Host::Function& function, DimensionValues values, Engine engine)
        : program_(program), function_(function), values_(std::move(values)), kernels_(engine) {
        // Room is made before the data is seen.
        for (const Dimension& dimension : program.dimensions) values_.try_emplace(dimension.name, dimension.max);
        for (const Host::Size& size : function.sizes) values_[size.name] = size.value.evaluate(values_);
    }

    void make_buffers(const BufferSource& source) {
        for (const Host::Buffer& buffer : function_.buffers) {
            buffers_[buffer.name] = &buffer;
            if (buffer.storage == Storage::View) continue;
            const Extents shape = extents_of(buffer.shape, values_);
            byte_count(buffer.dtype, shape);
            const bool is_given = buffer.storage == Storage::Input || buffer.storage == Storage::Constant;
            if (!memory_.contains(home_of(buffer)))
                memory_.emplace(home_of(buffer), is_given ? source(buffer, shape) : zeros(buffer.dtype, shape));
        }
    }

    void run(const Host::Block& block) {
        for (const Host::Statement& statement : block) std::visit([&](const auto& node) { run(node); }, statement.node);
    }

    std::vector<Tensor> outputs() {
        std::vector<Tensor> outputs;
        for (const Host::Buffer& buffer : function_.buffers) {
            if (buffer.storage != Storage::Output) continue;
            Tensor& output = outputs.emplace_back(zeros(buffer.dtype, extents_of(buffer.shape, values_)));
            copy(bytes(buffer.name), output.bytes());
        }
        outputs.erase(outputs.end() - std::ssize(found_in_outputs(function_, program_.dimensions)), outputs.end());
        return outputs;
    }

private:
    /// A state is read and written under several names.
    static std::string home_of(const Host::Buffer& buffer) {
        return buffer.storage == Storage::State && buffer.place ? "state at " + buffer.place->text() : buffer.name;
    }

    static void copy(RawMemory from, RawMemory to) {
        std::memmove(to.data(), from.data(), std::min(from.size(), to.size()));
    }

    RawMemory bytes(const std::string& name) {
        const Host::Buffer& buffer = *buffers_.at(name);
        const bool is_view = buffer.storage == Storage::View;
        const RawMemory all = is_view ? bytes(buffer.source) : memory_.at(home_of(buffer)).bytes();
        const auto offset = static_cast<size_t>(is_view ? buffer.place.value_or(0).evaluate(values_) : 0);
        const size_t size = byte_count(buffer.dtype, extents_of(buffer.shape, values_));
        if (offset > all.size() || size > all.size() - offset) fail("buffer {} does not fit in its memory", name);
        return all.subspan(offset, size);
    }

    bool holds(const std::string& condition) { return bytes(condition).front() != std::byte{0}; }

    void run(const Host::Call& call) {
        const Kernel& kernel = *std::ranges::find(program_.kernels, call.kernel, &Kernel::name);
        std::vector<std::vector<std::byte>> packings;
        std::vector<RawMemory> arguments;
        for (const KernelBuffer& argument : kernel.arguments) {
            const Host::Buffer& buffer = *buffers_.at(call.arguments[arguments.size()]);
            const bool is_packed =
                buffer.storage == Storage::Constant && buffer.place && buffer.shape == argument.shape;
            arguments.push_back(bytes(buffer.name));
            if (argument.packing && !is_packed)
                arguments.back() = packings.emplace_back(packed(argument, values_, arguments.back()));
        }
        kernels_.run(kernel, values_, arguments);
    }

    void run(const Host::Copy& transfer) { copy(bytes(transfer.from), bytes(transfer.to)); }

    void run(const Host::Branch& branch) { run(holds(branch.condition) ? branch.then_block : branch.else_block); }

    void run(const Host::While& loop) {
        for (run(loop.test); holds(loop.condition); run(loop.test)) run(loop.body);
    }

    void run(const Host::Check& check) const {
        if (check.value.evaluate(values_) != 0)
            throw Error(Diagnostic{"the dimensions fail a check: " + check.reason, {}, {"choose others with --dim"}});
    }

    void run(const Host::ReadExtent& read) {
        int64_t value = 0;
        std::memcpy(&value, bytes(read.buffer).data(), sizeof value);
        const Dimension& dimension = *std::ranges::find(program_.dimensions, read.dimension, &Dimension::name);
        if (!allows(dimension, value)) fail("the data gives {} for the dimension {}", value, text_of(dimension));
        values_[read.dimension] = value;
    }

    const Program& program_;
    const Host::Function& function_;
    DimensionValues values_;
    KernelRunner kernels_;
    std::map<std::string, const Host::Buffer*> buffers_;
    std::map<std::string, Tensor> memory_;
};

}  // namespace

std::vector<Tensor> run_function(const Program& program, const Host::Function& function, const DimensionValues& values,
                                 const BufferSource& source, Engine engine) {
    HostRunner runner(program, function, values, engine);
    runner.make_buffers(source);
    runner.run(function.body);
    return runner.outputs();
}

}  // namespace Mln
