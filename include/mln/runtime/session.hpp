// Running a loaded .mln file. Errors throw Failure, a std::runtime_error whose what() says what is wrong.
#pragma once

#include <mln/runtime/detail.hpp>
#include <mln/runtime/model.hpp>

#include <chrono>
#include <map>
#include <optional>

namespace Mln::Runtime {

using Seconds = std::chrono::duration<double>;

struct SessionOptions {
    size_t threads = 0;       ///< 0 means one for each CPU that the process may use.
    size_t memory_limit = 0;  ///< In bytes, for the orchestration. 0 means MLN_DEFAULT_MEMORY_LIMIT.
    Seconds deadline{};       ///< For each `invoke`, from its start. 0 means none.
};

/// Takes each piece that a call emits. What it throws ends the call, and comes out of `invoke`.
using StreamCallback = std::function<void(const Buffer& piece)>;

/// Cancels the calls that are given it, whether it is raised before they start or while they run, and no others.
class CancelFlag {
public:
    /// Any thread or signal handler may call this.
    void raise() { mln_cancel_flag_raise(&flag_); }

private:
    friend class Session;
    mln_cancel_flag flag_{};
};

struct InvokeOptions {
    std::string name{};  ///< Of a graph or a provider's function. None means the artifact's entry.
    StreamCallback stream{};
    Seconds deadline{};  ///< 0 means the session's.
    const CancelFlag* cancel = nullptr;
};

/// One user of a model, with its own threads, workspace and state. It takes one call at a time: while one runs, other
/// threads and the call's own callbacks get MLN_BUSY from all but `cancel`.
class Session {
public:
    /// May change the output at a path. What it throws ends the call, and comes out of `invoke`.
    using Hook = std::function<void(std::string_view path, Buffer& output)>;

    /// If the model has device kernels, its first session loads them and the weights onto the GPU.
    explicit Session(const Model& model, const SessionOptions& options = {}) : model_(model) {
        mln_session_options given{};
        given.size = sizeof given;
        given.threads = options.threads;
        given.memory_limit = options.memory_limit;
        given.deadline_seconds = options.deadline.count();
        mln_session* session = nullptr;
        throw_unless_ok(mln_session_create(model.handle(), &given, &session));
        handle_.reset(session);
    }

    const Model& model() const { return model_; }
    /// For the C API. This keeps owning it.
    mln_session* handle() const { return handle_.get(); }

    /// Inputs and outputs are in the model's order. Open dimensions follow from the inputs' shapes.
    /// An empty `entrypoint` means the model's first.
    std::vector<Tensor> run(const std::vector<TensorView>& inputs, std::string_view entrypoint = {}) {
        const mln_graph_info& graph = model_.graph(entrypoint);
        Detail::Outputs outputs(graph.output_count);
        throw_unless_ok(mln_session_run(handle(), graph.name, Detail::Arrays(inputs).data(), inputs.size(),
                                        outputs.data(), outputs.size()));
        return outputs.take();
    }

    /// The outputs' types and shapes for inputs of these, and where each port lives. The inputs need no data.
    CallSignature signature(const std::vector<InputArray>& inputs, std::string_view entrypoint = {}) {
        const mln_graph_info& graph = model_.graph(entrypoint);
        Detail::Arrays given(inputs);
        std::vector<mln_array> outputs(graph.output_count);
        throw_unless_ok(
            mln_session_signature(handle(), graph.name, given.data(), inputs.size(), outputs.data(), outputs.size()));
        CallSignature ports;
        for (size_t i = 0; i < inputs.size(); ++i) ports.inputs.push_back(Detail::port_of(*graph.inputs[i], given[i]));
        for (size_t i = 0; i < outputs.size(); ++i)
            ports.outputs.push_back(Detail::port_of(*graph.outputs[i], outputs[i]));
        return ports;
    }

    /// Puts a call on the stream, after the session's earlier calls on any stream. It waits for the GPU only where
    /// something must be copied to or from the host. Device arrays are in use until the stream has done the work; host
    /// arrays only until this returns. Gives the outputs' actual shapes, which last until the session is next used.
    std::span<const std::vector<int64_t>> enqueue(const std::vector<InputArray>& inputs,
                                                  const std::vector<OutputArray>& outputs,
                                                  DeviceStream stream = nullptr, std::string_view entrypoint = {}) {
        Detail::Arrays results(outputs);
        throw_unless_ok(mln_session_enqueue(handle(), model_.graph(entrypoint).name, Detail::Arrays(inputs).data(),
                                            inputs.size(), results.data(), outputs.size(), stream));
        shapes_.resize(outputs.size());
        for (size_t i = 0; i < outputs.size(); ++i)
            shapes_[i].assign(results[i].shape, results[i].shape + results[i].rank);
        return shapes_;
    }

    /// Returns when the GPU has finished the session's calls, and throws if one of them failed there.
    void wait() { throw_unless_ok(mln_session_wait(handle())); }

    /// Calls the artifact's entry: its orchestration, or else its native `forward`, or else its first graph.
    Buffer invoke(const Buffer& input, StreamCallback stream = {}) {
        return invoke(input.bytes(), {.stream = std::move(stream)});
    }
    /// Calls a graph, as in "model.forward", or a provider's function, as in "tokenizer.encode".
    Buffer invoke(std::string_view name, const Buffer& input, StreamCallback stream = {}) {
        return invoke(input.bytes(), {.name = std::string(name), .stream = std::move(stream)});
    }
    Buffer invoke(const Buffer& input, const InvokeOptions& options) { return invoke(input.bytes(), options); }
    Buffer invoke(std::span<const std::byte> input, const InvokeOptions& options) {
        mln_invoke_options given{};
        given.size = sizeof given;
        given.name = options.name.c_str();
        given.stream = options.stream ? call_stream : nullptr;
        given.user = const_cast<StreamCallback*>(&options.stream);
        given.deadline_seconds = options.deadline.count();
        given.cancel = options.cancel ? &options.cancel->flag_ : nullptr;
        mln_buffer* output = nullptr;
        const int status = mln_session_invoke(handle(), input.data(), input.size(), &given, &output);
        const std::exception_ptr thrown = std::exchange(Detail::thrown, nullptr);
        if (thrown && status != MLN_OK) std::rethrow_exception(thrown);
        throw_unless_ok(status);
        return Detail::take(output);
    }

    /// Ends the `invoke` that is running, if any, with MLN_CANCELLED. Any thread or signal handler may call this.
    void cancel() noexcept { mln_session_cancel(handle()); }

    /// As in SessionOptions, for later calls.
    void set_limits(size_t memory_limit, Seconds deadline) {
        throw_unless_ok(mln_session_set_limits(handle(), memory_limit, deadline.count()));
    }

    /// `pattern` is a dotted path in which * is one segment. This replaces its hook, or removes it if `hook` is empty.
    void set_hook(const std::string& pattern, Hook hook) {
        Hooks added;
        Hook& kept = added.emplace(pattern, std::move(hook)).first->second;
        throw_unless_ok(mln_session_set_hook(handle(), pattern.c_str(), kept ? call_hook : nullptr, &kept));
        hooks_.erase(pattern);
        if (kept) hooks_.merge(added);
    }

    /// The named values are state that the orchestration reads and sets too.
    std::optional<Buffer> value(const std::string& name) {
        mln_buffer* found = nullptr;
        const int status = mln_session_get_value(handle(), name.c_str(), &found);
        if (status == MLN_NOT_FOUND) return std::nullopt;
        throw_unless_ok(status);
        return Detail::take(found);
    }
    void set_value(const std::string& name, std::string_view text) {
        throw_unless_ok(mln_session_set_value(handle(), name.c_str(), text.data(), text.size()));
    }
    void set_value(const std::string& name, const Buffer& bytes) { set_value(name, bytes.text()); }
    void erase_value(const std::string& name) { throw_unless_ok(mln_session_erase_value(handle(), name.c_str())); }
    std::vector<std::string> value_names() {
        mln_buffer* listed = nullptr;
        throw_unless_ok(mln_session_list_values(handle(), &listed));
        const Buffer list = Detail::take(listed);
        std::vector<std::string> names;
        for (size_t at = 0; at < list.size(); at += names.back().size() + 1) names.emplace_back(&list.text()[at]);
        return names;
    }

    /// Makes the state that of a new session, and ends MLN_NEEDS_RESET.
    void reset() { throw_unless_ok(mln_session_reset(handle())); }
    /// The state, in a versioned form that may go into a file. It waits for the session's calls.
    std::vector<std::byte> save_state() {
        mln_buffer* saved = nullptr;
        throw_unless_ok(mln_session_save(handle(), &saved));
        const Detail::OwnedBuffer owned(saved, mln_buffer_free);
        const auto* first = static_cast<const std::byte*>(saved->data);
        return {first, first + saved->size};
    }
    /// Takes what any session saved, on any device, if its model has the same layout of state. Otherwise, or if the
    /// bytes are damaged, it throws and leaves the state as it was.
    void restore_state(std::span<const std::byte> saved) {
        throw_unless_ok(mln_session_restore(handle(), saved.data(), saved.size()));
    }

private:
    /// The library holds the addresses of its elements, which never move.
    using Hooks = std::map<std::string, Hook>;

    static int call_stream(void* stream, const void* data, size_t size) {
        return Detail::catching([&] { (*static_cast<const StreamCallback*>(stream))(Detail::copy_of(data, size)); });
    }

    static int call_hook(void* hook, const char* path, const void* data, size_t size, mln_buffer** replacement) {
        return Detail::catching([&] {
            Buffer output = Detail::copy_of(data, size);
            (*static_cast<const Hook*>(hook))(path, output);
            throw_unless_ok(mln_buffer_create(output.data(), output.size(), replacement));
        });
    }

    Model model_;
    Hooks hooks_;
    std::vector<std::vector<int64_t>> shapes_;
    std::unique_ptr<mln_session, int (*)(mln_session*)> handle_{nullptr, mln_session_free};
};

}  // namespace Mln::Runtime
