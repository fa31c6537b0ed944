#include "runtime/provider/call.hpp"

#include <algorithm>
#include <new>

#include "runtime/path_hooks.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// Its message names the provider or function that failed.
class FunctionFault : public Fault {
    using Fault::Fault;
};

}  // namespace

/// The functions of mln_provider_host.
struct ProviderHost {
    /// A provider may recover from other failures, such as a graph that refuses its input.
    static bool ends_call(int status) { return status == MLN_CANCELLED || status >= MLN_TRAPPED; }

    static int keep(ProviderCall& call, int status, const char* message, std::exception_ptr exception) noexcept {
        if (call.must_stop_) return call.status_;
        try {
            call.message_ = std::string(message);
        } catch (const std::bad_alloc&) {
            call.message_.clear();
        }
        call.exception_ = std::move(exception);
        call.must_stop_ = ends_call(status);
        return call.status_ = status;
    }

    static int keep_current(ProviderCall& call) noexcept {
        const std::exception_ptr exception = std::current_exception();
        try {
            throw;
        } catch (const Error& error) {
            const auto* fault = dynamic_cast<const Fault*>(&error);
            const char* message = error.diagnostics().empty() ? "" : error.diagnostics().front().message.c_str();
            keep(call, fault ? fault->status() : MLN_FAILED, message, exception);
            if (dynamic_cast<const HookFault*>(&error)) call.must_stop_ = true;
            return call.status_;
        } catch (const std::bad_alloc&) {
            return keep(call, MLN_OUT_OF_MEMORY, "out of memory", exception);
        } catch (...) {
            // It is the calling program's, from a callback, and must get back to it.
            keep(call, MLN_FAILED, "the calling program stopped the call", exception);
            call.must_stop_ = true;
            return call.status_;
        }
    }

    template <typename Body>
    static int answer(mln_provider_call* c_call, Body body) noexcept {
        auto& call = *static_cast<ProviderCall*>(c_call);
        if (call.must_stop_) return call.status_;
        try {
            body(call);
            return MLN_OK;
        } catch (...) {
            return keep_current(call);
        }
    }

    static Services& services(const ProviderCall& call) {
        if (!call.services_) fail_with(MLN_PROVIDER_FAILED, "only assets can be asked for in `load` and `open`");
        return *call.services_;
    }

    template <typename T>
    static T* given(T* pointer) {
        if (!pointer) fail_with(MLN_PROVIDER_FAILED, "it handed the host a null pointer");
        return pointer;
    }

    static Bytes bytes(const void* data, size_t size) {
        return {static_cast<const std::byte*>(size == 0 ? data : given(data)), size};
    }

    static void give(Bytes bytes, const void** data, size_t* size) {
        *given(data) = bytes.data();
        *given(size) = bytes.size();
    }

    static int fail(mln_provider_call* call, const char* message) {
        return keep(*static_cast<ProviderCall*>(call), MLN_PROVIDER_FAILED, message ? message : "", nullptr);
    }

    static const char* message(mln_provider_call* call) { return static_cast<ProviderCall*>(call)->message_.c_str(); }

    static int asset(mln_provider_call* c_call, const char* name, const void** data, size_t* size) {
        return answer(c_call, [&](const ProviderCall& call) {
            const auto found = std::ranges::find(call.assets_, given(name), &Application::Named::name);
            if (found != call.assets_.end()) return give(std::as_bytes(std::span(found->bytes)), data, size);
            std::vector<std::string> names;
            for (const Application::Named& each : call.assets_) names.push_back(each.name);
            throw Fault(MLN_NOT_FOUND, {"there is no asset " + quote(name), {}, suggest(name, names)});
        });
    }

    static int output(mln_provider_call* c_call, size_t size, void** data) {
        return answer(c_call, [&](ProviderCall& call) {
            services(call);
            call.output_.resize(size);
            *given(data) = call.output_.data();
        });
    }

    static int emit(mln_provider_call* c_call, const void* data, size_t size) {
        return answer(c_call, [&](const ProviderCall& call) { services(call).emit(bytes(data, size)); });
    }

    static int check(mln_provider_call* c_call) {
        return answer(c_call, [](const ProviderCall& call) { services(call).interrupt().check(); });
    }

    static int value(mln_provider_call* c_call, const char* name, const void** data, size_t* size) {
        return answer(c_call, [&](const ProviderCall& call) {
            const std::optional<Bytes> found = services(call).value(given(name));
            if (!found) fail_with(MLN_NOT_FOUND, "the session has no value {}", quote(name));
            give(*found, data, size);
        });
    }

    static int set_value(mln_provider_call* c_call, const char* name, const void* data, size_t size) {
        return answer(c_call,
                      [&](const ProviderCall& call) { services(call).set_value(given(name), bytes(data, size)); });
    }

    static int erase_value(mln_provider_call* c_call, const char* name) {
        return answer(c_call, [&](const ProviderCall& call) { services(call).set_value(given(name), std::nullopt); });
    }

    static int invoke(mln_provider_call* c_call, const char* name, const void* input, size_t input_size,
                      const void** result, size_t* result_size) {
        return answer(c_call, [&](ProviderCall& call) {
            services(call).interrupt().check();
            // The name and the input may lie in a value, which a function may replace while it runs.
            const std::string path = given(name);
            const Bytes lent = bytes(input, input_size);
            call.invoked_ = services(call).graph(path) ? services(call).invoke(path, lent)
                                                       : services(call).invoke(path, Buffer(lent).bytes());
            if (auto hooked = services(call).apply_hooks(path, call.invoked_.bytes()))
                call.invoked_ = std::move(*hooked);
            give(call.invoked_.bytes(), result, result_size);
        });
    }

    static int reset_graphs(mln_provider_call* c_call) {
        return answer(c_call, [](const ProviderCall& call) { services(call).reset_graphs(); });
    }

    static constexpr mln_provider_host table{
        .size = sizeof(mln_provider_host),
        .fail = fail,
        .message = message,
        .asset = asset,
        .output = output,
        .emit = emit,
        .check = check,
        .value = value,
        .set_value = set_value,
        .erase_value = erase_value,
        .invoke = invoke,
        .reset_graphs = reset_graphs,
    };
};

ProviderCall::ProviderCall(std::span<const Application::Named> assets, Services* services)
    : mln_provider_call{.size = sizeof(mln_provider_call), .host = &ProviderHost::table},
      assets_(assets),
      services_(services) {}

Buffer ProviderCall::run(mln_provider_callback callback, std::string_view subject, std::string_view verb) {
    const int status = callback(this);
    if (must_stop_) std::rethrow_exception(exception_);
    if (status == MLN_OK) return std::move(output_);
    if (status != status_) fail_with(MLN_PROVIDER_FAILED, "{} {} with status {} and no message", subject, verb, status);

    Diagnostic diagnostic{fmt::format("{} {}: {}", subject, verb, message_)};
    try {
        if (exception_) std::rethrow_exception(exception_);
    } catch (const Error& cause) {
        // A function that another one invoked is named already, and the whole chain would be noise.
        if (dynamic_cast<const FunctionFault*>(&cause)) throw;
        if (!cause.diagnostics().empty()) diagnostic.notes = cause.diagnostics().front().notes;
    }
    throw FunctionFault(services_ ? status : MLN_PROVIDER_FAILED, std::move(diagnostic));
}

}  // namespace Mln
