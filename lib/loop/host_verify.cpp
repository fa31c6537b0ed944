// Verifies host programs.
#include <algorithm>

#include "loop/syntax.hpp"
#include "loop/verify.hpp"

namespace Mln {
namespace {

using Host::Storage;
using Kernels = std::map<std::string, const Kernel*>;
using Point = std::map<std::string, int64_t>;

void add_name(std::set<std::string>& names, std::string_view what, const std::string& name) {
    if (!is_identifier(name)) fail("the {} {} needs a name that is an identifier", what, quote(name));
    if (!names.insert(name).second) fail("{} {} is declared twice", what, name);
}

/// All dimensions at their lowest, all at their highest, and each alone at its highest.
std::vector<Point> corners_of(std::span<const Dimension> dimensions) {
    Point low, high;
    for (const Dimension& each : dimensions) {
        low[each.name] = *round_up(each.min, each.multiple_of).constant();
        high[each.name] = each.max / each.multiple_of * each.multiple_of;
    }
    std::vector<Point> corners{low, high};
    for (const auto& [name, value] : high) corners.emplace_back(low)[name] = value;
    return corners;
}

/// Sizes may agree only thanks to the function's checks, which no proof here would see. So a size is refused for a
/// counterexample: a corner of the dimensions' ranges that passes the checks.
class FunctionVerifier {
public:
    FunctionVerifier(const Program& program, const Kernels& kernels, const Host::Function& function)
        : program_(program), kernels_(kernels), function_(function), corners_(corners_of(program.dimensions)) {}

    void run() {
        for (const Dimension& dimension : program_.dimensions) extents_.insert(dimension.name);
        for (const Host::Size& size : function_.sizes) {
            check_index(size.value);
            add_name(extents_, "size", size.name);
            for (Point& corner : corners_) corner[size.name] = size.value.evaluate(corner);
        }
        for (const Index& bytes :
             {function_.shared_bytes, function_.worker_bytes, function_.state_bytes, function_.device_bytes})
            check_index(bytes);
        Host::walk(function_.body, [&](const Host::Statement& statement) {
            if (const auto* check = std::get_if<Host::Check>(&statement.node)) assume(*check);
        });
        for (const Host::Buffer& buffer : function_.buffers) declare(buffer);
        Host::walk(function_.body, [&](const Host::Statement& statement) {
            std::visit([&](const auto& node) { check(node); }, statement.node);
        });
    }

private:
    struct Entry {
        const Host::Buffer* buffer;
        Storage storage;  ///< For a view, that of the buffer behind it.
    };

    void check_index(const Index& index) const {
        for (const std::string& name : index.variables())
            if (!extents_.contains(name)) fail("there is no dimension or size called {}", name);
    }

    void assume(const Host::Check& check) {
        check_index(check.value);
        std::erase_if(corners_, [&](const Point& corner) { return check.value.evaluate(corner) != 0; });
    }

    bool exceeds(const Index& a, const Index& b) const {
        const Index gap = a - b;
        if (gap.constant()) return *gap.constant() > 0;
        return std::ranges::any_of(corners_, [&](const Point& corner) { return gap.evaluate(corner) > 0; });
    }

    bool differ(const Index& a, const Index& b) const { return a != b && (exceeds(a, b) || exceeds(b, a)); }

    static Index bytes(const Host::Buffer& buffer) { return bytes_of(buffer.dtype, buffer.shape); }

    void declare(const Host::Buffer& buffer) {
        if (!is_identifier(buffer.name)) fail("the buffer {} needs a name that is an identifier", quote(buffer.name));
        for (const Index& extent : buffer.shape) check_index(extent);
        const Index place = buffer.place.value_or(0);
        check_index(place);
        Entry entry{&buffer, buffer.storage};
        if (buffer.storage == Storage::View) {
            const Entry& source = find(buffer.source);
            if (exceeds(0, place) || exceeds(place + bytes(buffer), bytes(*source.buffer)))
                fail("the view {} does not fit in {}", buffer.name, buffer.source);
            check_device(buffer.source, buffer.device);
            entry.storage = source.storage;
        }
        if (!buffers_.emplace(buffer.name, entry).second) fail("buffer {} is declared twice", buffer.name);
    }

    const Entry& find(const std::string& name) const {
        const auto found = buffers_.find(name);
        if (found == buffers_.end()) fail("buffer {} is not declared before its use", name);
        return found->second;
    }

    void check_writable(const std::string& name) const {
        const Storage storage = find(name).storage;
        if (storage == Storage::Input || storage == Storage::Constant)
            fail("it writes to {}, which is read-only", name);
    }

    /// Until it is placed, a function has all its buffers on the host, wherever its kernels are.
    void check_device(const std::string& name, Device wanted) const {
        const Device device = find(name).buffer->device;
        if (is_placed_ && device != wanted)
            fail("{} is on {}, but is needed on {}", name, name_of(device), name_of(wanted));
    }

    void check_scalar(const std::string& name, DType dtype) const {
        const Host::Buffer& buffer = *find(name).buffer;
        if (buffer.dtype != dtype || differ(product(buffer.shape), 1)) fail("{} must be one {}", name, name_of(dtype));
        check_device(name, Device::Local);
    }

    bool suits(const Entry& entry, const KernelBuffer& argument) const {
        const Index count = product(entry.buffer->shape);
        if (!argument.strides.empty() || argument.offset != 0) {
            Shape last = argument.shape;
            for (Index& index : last) index = index - 1;
            return !exceeds(address_of(argument, last) + 1, count);
        }
        if (!differ(count, product(argument.shape))) return true;
        // A constant keeps its source's shape until it is placed.
        return argument.packing && entry.storage == Storage::Constant &&
               !differ(count, product(argument.packing->source_shape));
    }

    void check_argument(const std::string& name, const KernelBuffer& argument) const {
        const Entry& entry = find(name);
        if (entry.buffer->dtype != argument.dtype || !suits(entry, argument))
            fail("{} is {}{}, but argument {} is {}{}", name, name_of(entry.buffer->dtype),
                 text_of(entry.buffer->shape), argument.name, name_of(argument.dtype), text_of(argument.shape));
        if (argument.role == Role::Output) check_writable(name);
        if (argument.role == Role::Constant && entry.storage != Storage::Constant)
            fail("argument {} must be a constant, which {} is not", argument.name, name);
    }

    void check(const Host::Call& call) const {
        const auto found = kernels_.find(call.kernel);
        if (found == kernels_.end()) fail("there is no kernel called {}", call.kernel);
        const std::vector<KernelBuffer>& arguments = found->second->arguments;
        Syntax::about([&] { return "call " + call.kernel; },
                      [&] {
                          if (call.arguments.size() != arguments.size())
                              fail("it takes {} argument(s), but has {}", arguments.size(), call.arguments.size());
                          for (size_t i = 0; i < arguments.size(); ++i) check_argument(call.arguments[i], arguments[i]);
                          if (!call.scratch.empty()) check_writable(call.scratch);
                          for (const std::string& name : call.arguments) check_device(name, found->second->device);
                          if (!call.scratch.empty()) check_device(call.scratch, found->second->device);
                      });
    }

    void check(const Host::Copy& copy) const {
        check_writable(copy.to);
        if (differ(bytes(*find(copy.from).buffer), bytes(*find(copy.to).buffer)))
            fail("it copies {} to {}, which has another size", copy.from, copy.to);
    }

    void check(const Host::Branch& branch) const { check_scalar(branch.condition, DType::Bool); }
    void check(const Host::While& loop) const { check_scalar(loop.condition, DType::Bool); }
    void check(const Host::Check&) const {}

    void check(const Host::ReadExtent& read) const {
        if (std::ranges::count(program_.dimensions, read.dimension, &Dimension::name) == 0)
            fail("there is no dimension called {}", read.dimension);
        check_scalar(read.buffer, DType::Int64);
    }

    const Program& program_;
    const Kernels& kernels_;
    const Host::Function& function_;
    bool is_placed_ = std::ranges::count(program_.kernels, Device::Cuda, &Kernel::device) > 0 &&
                      std::ranges::count(function_.buffers, Device::Cuda, &Host::Buffer::device) > 0;
    std::vector<Point> corners_;
    std::set<std::string> extents_;
    std::map<std::string, Entry> buffers_;
};

}  // namespace

void verify(const Program& program) {
    std::set<std::string> dimensions, functions;
    for (const Dimension& dimension : program.dimensions) add_name(dimensions, "dimension", dimension.name);
    Kernels kernels;
    for (const Kernel& kernel : program.kernels) {
        verify(kernel);
        if (!kernels.emplace(kernel.name, &kernel).second) fail("kernel {} is declared twice", kernel.name);
        for (const Dimension& dimension : kernel.dimensions)
            if (!dimensions.contains(dimension.name))
                fail("kernel {} has the dimension {}, which the program lacks", kernel.name, dimension.name);
    }
    for (const Host::Function& function : program.functions) {
        add_name(functions, "function", function.name);
        Syntax::about([&] { return "function " + function.name; },
                      [&] { FunctionVerifier(program, kernels, function).run(); });
    }
}

}  // namespace Mln
