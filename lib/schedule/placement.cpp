#include "schedule/placement.hpp"

#include <algorithm>
#include <utility>

#include "loop/edit.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using Host::Storage;
using Kernels = std::map<std::string, const Kernel*>;

/// Finds a function's buffers by name, while more are added.
class Buffers {
public:
    Buffers(Host::Function& function, const Program& program)
        : all_(function.buffers), names_(Kernel{.dimensions = program.dimensions}) {
        for (size_t i = 0; i < all_.size(); ++i) {
            positions_[all_[i].name] = i;
            names_.fresh(all_[i].name);
        }
    }

    const Host::Buffer& operator[](const std::string& name) const { return all_[positions_.at(name)]; }

    /// The buffer whose memory this one is.
    const Host::Buffer& owner(const std::string& name) const {
        const Host::Buffer& buffer = (*this)[name];
        return buffer.storage == Storage::View ? owner(buffer.source) : buffer;
    }

    /// The same buffer on the other device.
    std::string twin(const std::string& name) {
        if (const auto known = twins_.find(name); known != twins_.end()) return known->second;
        Host::Buffer other = (*this)[name];
        other.device = other.device == Device::Local ? Device::Cuda : Device::Local;
        other.name = names_.fresh(fmt::format("{}_{}", name, name_of(other.device)));
        if (other.storage == Storage::View)
            other.source = twin(other.source);
        else if (other.storage != Storage::Constant)
            other = {other.name, other.dtype, other.shape, Storage::Workspace, {}, {}, other.device};
        positions_[other.name] = all_.size();
        all_.push_back(other);
        return twins_[name] = other.name;
    }

private:
    std::vector<Host::Buffer>& all_;
    NameSupply names_;
    std::map<std::string, size_t> positions_;
    std::map<std::string, std::string> twins_;
};

/// Chooses the device on which each buffer is written. An earlier rule goes before a later one.
class HomeChooser {
public:
    HomeChooser(Host::Function& function, const Buffers& buffers, const Kernels& kernels)
        : function_(function), buffers_(buffers) {
        Host::walk(function.body, [&](const Host::Statement& statement) {
            if (const auto* call = std::get_if<Host::Call>(&statement.node)) note(*call, *kernels.at(call->kernel));
            if (const auto* copy = std::get_if<Host::Copy>(&statement.node))
                copies_.push_back({buffers.owner(copy->from).name, buffers.owner(copy->to).name});
        });
        // What a loop carries should stay where its body computes it, wherever its first value comes from.
        std::ranges::reverse(copies_);
    }

    void choose(std::span<const Dimension> dimensions) {
        const int64_t first_found = std::ranges::count(function_.buffers, Storage::Output, &Host::Buffer::storage) -
                                    std::ssize(found_in_outputs(function_, dimensions));
        for (const Host::Buffer& buffer : function_.buffers) {
            if (buffer.storage == Storage::State) settle(buffer.name, Device::Cuda);
            if (buffer.storage == Storage::Output && buffer.place->evaluate({}) >= first_found)
                settle(buffer.name, Device::Local);
            if (buffer.storage == Storage::Input && read_on_gpu_.contains(buffer.name))
                settle(buffer.name, Device::Cuda);
        }
        follow_sources();
        for (const std::string& name : read_on_gpu_) settle(name, Device::Cuda);
        while (follow_sources() || follow_targets()) {
        }
        for (Host::Buffer& buffer : function_.buffers)
            buffer.device = home_of(buffers_.owner(buffer.name).name).value_or(Device::Local);
    }

private:
    void note(const Host::Call& call, const Kernel& kernel) {
        for (size_t i = 0; i < call.arguments.size(); ++i) {
            const std::string& owner = buffers_.owner(call.arguments[i]).name;
            if (kernel.arguments[i].role == Role::Output)
                settle(owner, kernel.device);
            else if (kernel.device == Device::Cuda)
                read_on_gpu_.insert(owner);
        }
    }

    std::optional<Device> home_of(const std::string& name) const {
        const auto home = homes_.find(name);
        return home == homes_.end() ? std::nullopt : std::optional(home->second);
    }

    /// Gives false if the buffer has a home already.
    bool settle(const std::string& name, Device device) { return homes_.try_emplace(name, device).second; }

    /// A copy goes where its source is. A constant has no say, as it can be stored for both sides.
    bool follow_sources() {
        bool changed = false;
        for (const auto& [from, to] : copies_)
            if (const auto home = home_of(from); home && buffers_[from].storage != Storage::Constant)
                changed |= settle(to, *home);
        return changed;
    }

    /// What is free to be anywhere goes to the GPU if it is copied there.
    bool follow_targets() {
        bool changed = false;
        for (const auto& [from, to] : copies_)
            if (home_of(to) == Device::Cuda) changed |= settle(from, Device::Cuda);
        return changed;
    }

    Host::Function& function_;
    const Buffers& buffers_;
    std::vector<Host::Copy> copies_;
    std::set<std::string> read_on_gpu_;
    std::map<std::string, Device> homes_;
};

/// Leads each read on the wrong device to the buffer's twin, which it brings up to date if need be.
class TransferInserter {
public:
    TransferInserter(Buffers& buffers, const Kernels& kernels) : buffers_(buffers), kernels_(kernels) {}

    void insert(Host::Function& function) {
        reads_left_ = traffic_of({&function.body}).reads;
        insert(function.body);
    }

private:
    /// By the buffers that own the memory.
    struct Traffic {
        std::map<std::string, int64_t> reads;  ///< Only those that need a transfer.
        std::set<std::string> written;
    };

    std::string owner(const std::string& name) const { return buffers_.owner(name).name; }

    bool needs_transfer(const std::string& name, Device reader) const {
        return buffers_[name].device != reader && buffers_.owner(name).storage != Storage::Constant;
    }

    Traffic traffic_of(std::initializer_list<const Host::Block*> blocks) const {
        Traffic traffic;
        const auto reads = [&](const std::string& name, Device reader) {
            if (needs_transfer(name, reader)) ++traffic.reads[owner(name)];
        };
        const auto note = [&](const Host::Statement& statement) {
            if (const auto* call = std::get_if<Host::Call>(&statement.node)) {
                const Kernel& kernel = *kernels_.at(call->kernel);
                for (size_t i = 0; i < call->arguments.size(); ++i) {
                    reads(call->arguments[i], kernel.device);
                    if (kernel.arguments[i].role == Role::Output) traffic.written.insert(owner(call->arguments[i]));
                }
            } else if (const auto* copy = std::get_if<Host::Copy>(&statement.node)) {
                reads(copy->from, buffers_[copy->to].device);
                traffic.written.insert(owner(copy->to));
            } else {
                for (const std::string& name : Host::buffers_of(statement)) reads(name, Device::Local);
            }
        };
        for (const Host::Block* block : blocks) Host::walk(*block, note);
        return traffic;
    }

    void transfer(const std::string& name, Host::Block& block) {
        if (up_to_date_.insert(name).second) block.push_back({Host::Copy{name, buffers_.twin(name)}});
    }

    void read(std::string& name, Device reader, Host::Block& before) {
        if (needs_transfer(name, reader)) {
            --reads_left_[owner(name)];
            transfer(owner(name), before);
        }
        if (buffers_[name].device != reader) name = buffers_.twin(name);
    }

    void insert(Host::Block& block) {
        for (Host::Statement& statement : std::exchange(block, {})) {
            std::visit([&](auto& node) { prepare(node, block); }, statement.node);
            block.push_back(std::move(statement));
        }
    }

    void prepare(Host::Call& call, Host::Block& before) {
        const Kernel& kernel = *kernels_.at(call.kernel);
        for (size_t i = 0; i < call.arguments.size(); ++i) {
            if (kernel.arguments[i].role == Role::Output)
                up_to_date_.erase(owner(call.arguments[i]));
            else
                read(call.arguments[i], kernel.device, before);
        }
    }

    /// The copy is itself the transfer, unless another reader can share a twin with it.
    void prepare(Host::Copy& copy, Host::Block& before) {
        const Device reader = buffers_[copy.to].device;
        const std::string source = owner(copy.from);
        if (!needs_transfer(source, reader) || up_to_date_.contains(source) || reads_left_[source] > 1)
            read(copy.from, reader, before);
        up_to_date_.erase(owner(copy.to));
    }

    /// What only the arms need is left to them. What is needed after them too comes first, so as not to come twice.
    void prepare(Host::Branch& branch, Host::Block& before) {
        read(branch.condition, Device::Local, before);
        const Traffic traffic = traffic_of({&branch.then_block, &branch.else_block});
        for (const auto& [name, count] : traffic.reads)
            if (!traffic.written.contains(name) && reads_left_[name] > count) transfer(name, before);
        std::set<std::string> other_arm = up_to_date_;
        insert(branch.then_block);
        std::swap(up_to_date_, other_arm);
        insert(branch.else_block);
        std::erase_if(up_to_date_, [&](const std::string& name) { return !other_arm.contains(name); });
    }

    /// What the loop does not change comes before it. The twins of the rest are out of date at the start of each turn.
    void prepare(Host::While& loop, Host::Block& before) {
        const Traffic traffic = traffic_of({&loop.test, &loop.body});
        for (const auto& [name, count] : traffic.reads)
            if (!traffic.written.contains(name)) transfer(name, before);
        for (const std::string& name : traffic.written) up_to_date_.erase(name);
        insert(loop.test);
        read(loop.condition, Device::Local, loop.test);
        std::set<std::string> after_test = up_to_date_;
        insert(loop.body);
        up_to_date_ = std::move(after_test);
    }

    void prepare(Host::ReadExtent& extent, Host::Block& before) { read(extent.buffer, Device::Local, before); }
    void prepare(Host::Check& /*check*/, Host::Block& /*before*/) {}

    Buffers& buffers_;
    const Kernels& kernels_;
    std::map<std::string, int64_t> reads_left_;  ///< Those from here to the end of the text that need a transfer.
    std::set<std::string> up_to_date_;           ///< The buffers whose twins hold what they do.
};

}  // namespace

bool uses_gpu(const Program& program) {
    return std::ranges::count(program.kernels, Device::Cuda, &Kernel::device) > 0;
}

bool checks_indices(const Kernel& kernel) {
    bool found = false;
    walk(kernel.body, [&](const Statement& statement) { found = found || statement.as<LetIndex>(); });
    return found;
}

void place_buffers(Program& program) {
    if (!uses_gpu(program)) return;
    Kernels kernels;
    for (const Kernel& kernel : program.kernels) kernels[kernel.name] = &kernel;
    for (Host::Function& function : program.functions) {
        Buffers buffers(function, program);
        HomeChooser(function, buffers, kernels).choose(program.dimensions);
        TransferInserter(buffers, kernels).insert(function);
    }
}

}  // namespace Mln
