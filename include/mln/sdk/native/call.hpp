// What the runtime gives a native provider that is written in C++.
#pragma once

#include <mln/c/provider.h>
#include <mln/buffer.hpp>

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace Mln::Sdk::Native {

/// The runtime could not do what was asked. Unless it is caught, the call ends with its status and message.
class HostError : public std::runtime_error {
public:
    HostError(int status, const char* message) : std::runtime_error(message), status_(status) {}

    int status() const { return status_; }

private:
    int status_;
};

/// At most one object of each type.
class Objects {
public:
    /// Makes it of the arguments, if there is none yet.
    template <typename T, typename... Arguments>
    T& make(Arguments&... arguments) {
        if (!objects_.contains(&key<T>)) objects_[&key<T>] = std::make_shared<T>(arguments...);
        return at<T>();
    }

    template <typename T>
    T& at() const {
        return *static_cast<T*>(objects_.at(&key<T>).get());
    }

private:
    template <typename T>
    static inline char key = 0;

    std::map<const void*, std::shared_ptr<void>> objects_;
};

/// The artifact's assets. Their bytes last for as long as the provider's objects do; this object does not.
class Assets {
public:
    explicit Assets(mln_provider_call* call) : call_(call) {}

    std::string_view asset(const std::string& name) const { return required(find_asset(name)); }
    std::optional<std::string_view> find_asset(const std::string& name) const { return find(host().asset, name); }

protected:
    mln_provider_call* call() const { return call_; }
    const mln_provider_host& host() const { return *call_->host; }

    void require(int status) const {
        if (status != MLN_OK) throw HostError(status, host().message(call_));
    }

    std::optional<std::string_view> find(decltype(mln_provider_host::asset) look_up, const std::string& name) const {
        const void* data = nullptr;
        size_t size = 0;
        const int status = look_up(call_, name.c_str(), &data, &size);
        if (status == MLN_NOT_FOUND) return std::nullopt;
        require(status);
        return std::string_view(static_cast<const char*>(data), size);
    }

private:
    std::string_view required(std::optional<std::string_view> found) const {
        require(found ? int{MLN_OK} : int{MLN_NOT_FOUND});
        return *found;
    }

    mln_provider_call* call_;
};

/// The session that a function is called in. Use it only during that call, and on its thread.
class Call : public Assets {
public:
    using Assets::Assets;

    /// Calls a graph by its logical name, as in "model.forward", or a provider's function, as in "tokenizer.encode".
    Buffer invoke(const std::string& name, const Buffer& input) {
        const void* result = nullptr;
        size_t size = 0;
        require(host().invoke(call(), name.c_str(), input.data(), input.size(), &result, &size));
        return Buffer(std::span(static_cast<const std::byte*>(result), size));
    }
    /// Sets the graphs' state, such as a KV cache, to zeros.
    void reset_graphs() { require(host().reset_graphs(call())); }

    void emit(std::string_view piece) { require(host().emit(call(), piece.data(), piece.size())); }
    void emit(const Buffer& piece) { emit(piece.text()); }

    /// Throws if the call was cancelled or has passed its deadline. Nothing else interrupts a provider.
    void check() const { require(host().check(call())); }

    /// The session's named values, which are saved and restored with it.
    std::optional<Buffer> value(const std::string& name) const {
        const std::optional<std::string_view> bytes = find(host().value, name);
        return bytes ? std::optional(Buffer(*bytes)) : std::nullopt;
    }
    void set_value(const std::string& name, std::string_view bytes) {
        require(host().set_value(call(), name.c_str(), bytes.data(), bytes.size()));
    }
    void set_value(const std::string& name, const Buffer& bytes) { set_value(name, bytes.text()); }
    void erase_value(const std::string& name) { require(host().erase_value(call(), name.c_str())); }

    /// This session's own T, made at its first use. It is not saved, and a reset or restore destroys it.
    template <typename T>
    T& state() {
        return static_cast<Objects*>(call()->state)->make<T>();
    }
};

}  // namespace Mln::Sdk::Native
