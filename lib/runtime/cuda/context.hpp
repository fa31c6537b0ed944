// One GPU, and ownership of what the driver makes on it.
#pragma once

#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "runtime/cuda/api.hpp"

namespace Mln::Cuda {

/// A GPU's primary context. The CUDA runtime and PyTorch use the same one, so their pointers and streams are valid
/// here.
class Context {
public:
    /// Throws Error if there is no such GPU.
    Context(const Api& api, int64_t ordinal);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    const Api& api() const { return api_; }
    ContextHandle handle() const { return handle_; }
    /// As in "NVIDIA H100 80GB HBM3".
    const std::string& name() const { return name_; }
    int attribute(DeviceAttribute attribute) const;
    /// As in 90, for sm_90.
    int capability() const;

private:
    const Api& api_;
    int device_ = 0;
    std::string name_;
    ContextHandle handle_ = nullptr;
};

using SharedContext = std::shared_ptr<const Context>;

/// While it lives, the context is this thread's current one. Then whichever was current before is so again.
class Current {
public:
    explicit Current(const Context& context) : api_(context.api()) { api_.context_push(context.handle()); }
    /// For destructors, which may run after the driver has shut down.
    Current(const Context& context, std::nothrow_t) noexcept
        : api_(context.api()), pushed_(api_.context_push.unchecked(context.handle()) == Result::Success) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
        if (ContextHandle popped = nullptr; pushed_) api_.context_pop.unchecked(&popped);
    }

    explicit operator bool() const { return pushed_; }

private:
    const Api& api_;
    bool pushed_ = true;
};

/// A handle that is destroyed with this, on any thread. It keeps its context alive.
template <typename Handle>
class Owned {
public:
    Owned() = default;
    Owned(SharedContext context, Handle handle, const Entry<Result(Handle)>& destroy)
        : context_(std::move(context)), handle_(handle), destroy_(destroy.unchecked) {}
    Owned(Owned&& other) noexcept { *this = std::move(other); }
    Owned& operator=(Owned&& other) noexcept {
        std::swap(context_, other.context_);
        std::swap(handle_, other.handle_);
        std::swap(destroy_, other.destroy_);
        return *this;
    }
    ~Owned() {
        if (!handle_) return;
        if (const Current current(*context_, std::nothrow); current) destroy_(handle_);
    }

    Handle get() const { return handle_; }
    const Context& context() const { return *context_; }

private:
    SharedContext context_;
    Handle handle_{};
    Result (*destroy_)(Handle) = nullptr;
};

Owned<Stream> make_stream(const SharedContext& context);
Owned<Event> make_event(const SharedContext& context, unsigned flags);

/// Memory on the GPU. No work that uses it may be unfinished when it is destroyed.
class Allocation {
public:
    Allocation() = default;
    /// Even 0 bytes get an address. `purpose` is for the Error if there is too little memory, as in "the weights".
    Allocation(const SharedContext& context, size_t bytes, std::string_view purpose);

    void* data() const { return pointer_to(address_.get()); }
    size_t bytes() const { return bytes_; }
    bool contains(const void* pointer) const { return address_of(pointer) - address_.get() < bytes_; }

    /// Each copies all the bytes after the default stream's earlier work, and has finished when it returns.
    void upload(const void* from) const;
    void download(void* to) const;

private:
    Owned<Address> address_;
    size_t bytes_ = 0;
};

}  // namespace Mln::Cuda
