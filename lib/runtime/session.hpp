// One user of a model: its state and limits, and the way from a name to a graph, a provider or the orchestration.
#pragma once

#include "runtime/orchestrator.hpp"
#include "runtime/packed_call.hpp"
#include "runtime/path_hooks.hpp"
#include "runtime/services.hpp"

namespace Mln {

/// What is behind mln_session. It takes one call at a time, which the C API sees to. Failures throw Error.
class HostSession final : private Services {
public:
    using Duration = Interrupt::Clock::duration;

    struct Limits {
        size_t memory = MLN_DEFAULT_MEMORY_LIMIT;  ///< For the sandbox, and as much again for the values.
        Duration deadline{};                       ///< Zero is none.
    };

    struct Request {
        std::string_view name;  ///< None means the artifact's entry.
        Bytes input;
        std::function<bool(Bytes piece)> stream;  ///< False cancels the call.
        Duration deadline{};                      ///< Zero means the session's.
        const mln_cancel_flag* cancel = nullptr;
    };

    HostSession(std::shared_ptr<const LoadedModel> model, size_t threads, Limits limits);

    const LoadedModel& model() const { return *model_; }
    PathHooks& hooks() { return hooks_; }
    void set_limits(Limits limits);

    /// If it fails, the values are as they were.
    Buffer call(const Request& request);
    /// Any thread or signal handler may call this.
    void cancel() { interrupt_.cancel(); }

    /// For what leaves the graphs' state alone.
    Executor& executor() { return executor_; }
    /// For one call of a graph. Throws if the session needs a reset.
    Executor& begin_graph_call();

    const Values& values() const { return state_.values; }
    /// Sets a value between calls. No bytes erases it.
    void store(std::string_view name, std::optional<Bytes> bytes);

    void reset();
    std::vector<std::byte> save();
    void restore(Bytes saved);

private:
    Buffer invoke(std::string_view name, Bytes input) override;
    std::vector<Runtime::Tensor> run(std::string_view name, std::span<const Runtime::TensorView> inputs) override;
    std::optional<GraphView> graph(std::string_view name) const override;
    uint64_t graph_revision() const override { return state_.graph_revision; }
    void reset_graphs() override;
    void emit(Bytes piece) override;
    std::optional<Bytes> asset(std::string_view name) const override { return model_->asset(name); }
    std::optional<Bytes> value(std::string_view name) const override { return state_.values.find(name); }
    void set_value(std::string_view name, std::optional<Bytes> bytes) override;
    std::optional<Buffer> apply_hooks(std::string_view path, Bytes output) override;
    const Interrupt& interrupt() const override { return interrupt_; }

    Buffer enter(const Request& request);
    /// The logical name of what a name or the lack of one stands for.
    std::string_view path_of(std::string_view name) const;
    void abandon_call();
    void check_usable() const;
    /// Takes a state, and drops all that code has kept beside the one before.
    void start_from(ApplicationState state);

    std::shared_ptr<const LoadedModel> model_;
    Limits limits_;
    Executor executor_;
    std::vector<PackedCall> packed_calls_;  ///< One for each entrypoint.
    ProviderSession providers_;
    std::optional<Orchestrator> orchestrator_;  ///< Made by the call that needs it.
    ApplicationState state_;
    PathHooks hooks_;
    Interrupt interrupt_;
    const Request* request_ = nullptr;    ///< During a call.
    std::optional<std::string> stopped_;  ///< Why it needs a reset.
};

}  // namespace Mln
