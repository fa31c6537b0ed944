// Turns what a provider's sources PUBLISH into the table of mln/c/provider.h.
#pragma once

#include <mln/sdk/native/call.hpp>
#include <mln/sdk/publish.hpp>

#include <functional>
#include <list>
#include <type_traits>
#include <vector>

namespace Mln::Sdk::Native {

/// What `to_export` makes of a function or an operator, as the `object` of a PublishedObject.
struct Export {
    std::function<Buffer(const Objects& shared, Call& call, Buffer input)> function;
    /// For an operator, in place of `function`. It is given the published name.
    std::function<const mln_operator*(const char* name)> c_operator;
    /// Optional: adds what it needs to the loaded model's objects, which are the ABI's `shared`.
    std::function<void(Objects& shared, const Assets& assets)> load;
};

/// The `load` of an export that needs the model's one object of a class.
template <typename Class>
void load_object(Objects& shared, [[maybe_unused]] const Assets& assets) {
    if constexpr (std::is_constructible_v<Class, const Assets&>)
        shared.make<Class>(assets);
    else
        shared.make<Class>();
}

/// Runs `body`, and makes a status of what it throws.
template <typename Body>
int guarded(mln_provider_call* call, Body body) noexcept {
    try {
        body();
        return MLN_OK;
    } catch (const HostError& error) {
        return error.status();
    } catch (const std::exception& error) {
        return call->host->fail(call, error.what());
    } catch (...) {
        return call->host->fail(call, "it threw something that is not a std::exception");
    }
}

class Table {
public:
    struct Published {
        const char* name;
        PublishedObject (*make)();
    };

    static std::vector<Published>& published() {
        static std::vector<Published> all;
        return all;
    }

    static const Table& get() {
        static const Table table;
        return table;
    }

    const mln_provider* c_table() const { return &table_; }

private:
    Table() {
        for (const Published& each : published()) add(each);
        table_.version = MLN_PROVIDER_VERSION;
        table_.size = sizeof(mln_provider);
        table_.load = load;
        table_.unload = unload;
        table_.open = open;
        table_.close = close;
        table_.functions = functions_.data();
        table_.function_count = functions_.size();
        table_.operators = operators_.data();
        table_.operator_count = operators_.size();
        table_.operator_exports = operator_exports_.data();
    }

    void add(const Published& each) {
        Export& added = exports_.emplace_back();
        try {
            added = std::any_cast<Export>(each.make().object);
            if (added.c_operator) {
                operators_.push_back(added.c_operator(each.name));
                return operator_exports_.push_back(each.name);
            }
        } catch (...) {
            // Nothing can fail before `load`, so that reports it.
            added.load = [fault = std::current_exception()](Objects&, const Assets&) { std::rethrow_exception(fault); };
        }
        functions_.push_back({each.name, call_function, &added});
    }

    static int load(mln_provider_call* call) {
        return guarded(call, [&] {
            auto shared = std::make_unique<Objects>();
            for (const Export& each : get().exports_)
                if (each.load) each.load(*shared, Assets(call));
            call->shared = shared.release();
        });
    }
    static void unload(void* shared) { delete static_cast<Objects*>(shared); }

    static int open(mln_provider_call* call) {
        return guarded(call, [&] { call->state = new Objects; });
    }
    static void close(void*, void* state) { delete static_cast<Objects*>(state); }

    static int call_function(mln_provider_call* c_call) {
        return guarded(c_call, [&] {
            Call call(c_call);
            Buffer input(std::span(static_cast<const std::byte*>(c_call->input), c_call->input_size));
            const Objects& shared = *static_cast<const Objects*>(c_call->shared);
            const Buffer result = static_cast<const Export*>(c_call->data)->function(shared, call, std::move(input));
            void* output = nullptr;
            if (const int status = c_call->host->output(c_call, result.size(), &output); status != MLN_OK)
                throw HostError(status, c_call->host->message(c_call));
            std::ranges::copy(result.bytes(), static_cast<std::byte*>(output));
        });
    }

    std::list<Export> exports_;
    std::vector<mln_provider_function> functions_;
    std::vector<const mln_operator*> operators_;
    std::vector<const char*> operator_exports_;
    mln_provider table_{};
};

}  // namespace Mln::Sdk::Native

// A provider does not link the SDK's library, which has this for graph packages.
inline Mln::Sdk::Publication::Publication(const char* name, PublishedObject (*make)()) {
    Native::Table::published().push_back({name, make});
}

extern "C" __attribute__((used)) inline const mln_provider* mln_provider_table() {
    return Mln::Sdk::Native::Table::get().c_table();
}
