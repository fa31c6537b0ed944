// The C API's sessions: their life, their state, and calls with bytes.
#include "runtime/c/session.hpp"

#include "runtime/c/model.hpp"
#include "support/lexer.hpp"

using namespace Mln;
using namespace Mln::CApi;

namespace {

HostSession::Duration read_deadline(double seconds) {
    constexpr double a_century = 3.2e9;  // Much more would overflow the clock.
    if (!(seconds >= 0)) fail_with(MLN_BAD_ARGUMENT, "a deadline of {} s makes no sense; 0 means none", seconds);
    return std::chrono::ceil<HostSession::Duration>(std::chrono::duration<double>(std::min(seconds, a_century)));
}

HostSession::Limits read_limits(size_t memory, double deadline_seconds) {
    return {memory == 0 ? MLN_DEFAULT_MEMORY_LIMIT : memory, read_deadline(deadline_seconds)};
}

PathHooks::Hook wrap(mln_hook_callback hook, void* user) {
    if (!hook) return nullptr;
    return [hook, user](const std::string& path, Bytes output) -> std::optional<Buffer> {
        mln_buffer* made = nullptr;
        const int answer = hook(user, path.c_str(), output.data(), output.size(), &made);
        const std::unique_ptr<mln_buffer, void (*)(mln_buffer*)> replacement(made, mln_buffer_free);
        if (answer != 0) throw HookFault(fmt::format("the hook at {} returned {}", quote(path), answer));
        if (!replacement) return std::nullopt;
        return Buffer(bytes_of(replacement->data, replacement->size, "the replacement's data"));
    };
}

/// A result is null if the session turns the call away, too.
template <typename T>
void clear(T** place) {
    if (place) *place = nullptr;
}

}  // namespace

int mln_session_create(const mln_model* model, const mln_session_options* options, mln_session** session) {
    return guarded([&] {
        mln_session*& result = result_place(session);
        const mln_session_options given = read_options(options);
        result = new mln_session{{required(model, "the model")->loaded, given.threads,
                                  read_limits(given.memory_limit, given.deadline_seconds)}};
    });
}

int mln_session_free(mln_session* session) {
    return guarded([&] {
        if (session) claim(session);
        delete session;
    });
}

int mln_session_set_limits(mln_session* session, size_t memory_limit, double deadline_seconds) {
    return in_session(session,
                      [&](HostSession& host) { host.set_limits(read_limits(memory_limit, deadline_seconds)); });
}

int mln_session_invoke(mln_session* session, const void* input, size_t input_size, const mln_invoke_options* options,
                       mln_buffer** output) {
    clear(output);
    return in_session(session, [&](HostSession& host) {
        const mln_invoke_options given = read_options(options);
        const auto stream = [&](Bytes piece) {
            return !given.stream || given.stream(given.user, piece.data(), piece.size()) == 0;
        };
        Buffer result = host.call({text_or_none(given.name), bytes_of(input, input_size, "the input"), stream,
                                   read_deadline(given.deadline_seconds), given.cancel});
        if (output) *output = hand_out(std::move(result));
    });
}

void mln_session_cancel(mln_session* session) {
    if (session) session->host.cancel();
}

void mln_cancel_flag_raise(mln_cancel_flag* flag) {
    if (flag) __atomic_store_n(&flag->raised, 1, __ATOMIC_RELEASE);
}

int mln_session_set_hook(mln_session* session, const char* pattern, mln_hook_callback hook, void* user) {
    return in_session(session,
                      [&](HostSession& host) { host.hooks().set(required(pattern, "the pattern"), wrap(hook, user)); });
}

int mln_session_get_value(mln_session* session, const char* name, mln_buffer** value) {
    clear(value);
    return in_session(session, [&](const HostSession& host) {
        mln_buffer*& result = result_place(value);
        const std::optional<Bytes> found = host.values().find(required(name, "the value's name"));
        if (!found) fail_with(MLN_NOT_FOUND, "the session has no value {}", quote(name));
        result = hand_out(Buffer(*found));
    });
}

int mln_session_set_value(mln_session* session, const char* name, const void* data, size_t size) {
    return in_session(session, [&](HostSession& host) {
        host.store(required(name, "the value's name"), bytes_of(data, size, "the value"));
    });
}

int mln_session_erase_value(mln_session* session, const char* name) {
    return in_session(session,
                      [&](HostSession& host) { host.store(required(name, "the value's name"), std::nullopt); });
}

int mln_session_list_values(mln_session* session, mln_buffer** names) {
    clear(names);
    return in_session(session, [&](const HostSession& host) {
        mln_buffer*& result = result_place(names);
        Buffer list;
        for (const std::string& name : host.values().names()) list.append(name + '\0');
        result = hand_out(std::move(list));
    });
}

int mln_session_reset(mln_session* session) {
    return in_session(session, [](HostSession& host) { host.reset(); });
}

int mln_session_save(mln_session* session, mln_buffer** saved) {
    clear(saved);
    return in_session(session, [&](HostSession& host) {
        mln_buffer*& result = result_place(saved);
        result = hand_out(Buffer::of(host.save()));
    });
}

int mln_session_restore(mln_session* session, const void* saved, size_t size) {
    return in_session(session, [&](HostSession& host) { host.restore(bytes_of(saved, size, "the saved state")); });
}
