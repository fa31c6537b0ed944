#include "runtime/session.hpp"

#include "support/lexer.hpp"

namespace Mln {
namespace {

/// These stop the orchestration where it is, with the graphs' state half way through its work.
bool needs_reset_after(int status) {
    return status == MLN_TRAPPED || status == MLN_STACK_OVERFLOW || status == MLN_MEMORY_LIMIT ||
           status == MLN_DEADLINE_PASSED;
}

/// Hooks go by logical names, so an application that called a graph by its other name would escape them.
const LoadedModel::Entrypoint* find_graph(const LoadedModel& model, std::string_view logical_name) {
    const LoadedModel::Entrypoint* entry = model.find_entrypoint(logical_name);
    return entry && entry->signature->logical_name == logical_name ? entry : nullptr;
}

/// `kind` is what was looked for, among the graphs and these other names.
[[noreturn]] void reject_name(const LoadedModel& model, std::string_view kind, std::string_view name,
                              std::vector<std::string> names) {
    for (const LoadedModel::Entrypoint& entry : model.entrypoints()) names.push_back(entry.signature->logical_name);
    std::ranges::sort(names);
    throw Fault(MLN_NOT_FOUND,
                {fmt::format("{} has no {} {}; it has {}", model.metadata().name, kind, quote(name),
                             names.empty() ? "none" : join_as(names, [](const auto& each) { return quote(each); })),
                 {},
                 suggest(name, names)});
}

}  // namespace

HostSession::HostSession(std::shared_ptr<const LoadedModel> model, size_t threads, Limits limits)
    : model_(std::move(model)), limits_(limits), executor_(model_, threads), providers_(model_->providers()) {
    packed_calls_.reserve(model_->entrypoints().size());
    for (const LoadedModel::Entrypoint& entry : model_->entrypoints())
        packed_calls_.emplace_back(model_->metadata().dimensions, entry);
}

void HostSession::set_limits(Limits limits) {
    if (limits.memory != limits_.memory) orchestrator_.reset();
    limits_ = limits;
}

Buffer HostSession::call(const Request& request) {
    check_usable();
    interrupt_.begin(request.deadline > Duration::zero() ? request.deadline : limits_.deadline, request.cancel);
    request_ = &request;
    try {
        interrupt_.check();
        Buffer output = enter(request);
        // A graph cannot be stopped, and a provider need not look.
        interrupt_.check();
        state_.values.commit();
        request_ = nullptr;
        return output;
    } catch (const Fault& fault) {
        abandon_call();
        if (needs_reset_after(fault.status())) stopped_ = fault.diagnostics().front().message;
        throw;
    } catch (...) {
        abandon_call();
        throw;
    }
}

Buffer HostSession::enter(const Request& request) {
    if (request.name.empty() && model_->artifact().application().entry == Application::Entry::Orchestration) {
        if (!orchestrator_)
            orchestrator_.emplace(model_->orchestration().value(), limits_.memory, static_cast<Services&>(*this));
        return orchestrator_->forward(request.input);
    }
    const std::string_view path = path_of(request.name);
    Buffer output = invoke(path, request.input);
    return apply_hooks(path, output.bytes()).value_or(std::move(output));
}

std::string_view HostSession::path_of(std::string_view name) const {
    const Application& application = model_->artifact().application();
    if (name.empty() && application.entry == Application::Entry::Native) return application.native_entry;
    const LoadedModel::Entrypoint* entry = model_->find_entrypoint(name);
    if (!entry && name.empty())
        throw Fault(MLN_NOT_FOUND, {fmt::format("{} has no entrypoint, so a call must name one of its functions",
                                                model_->metadata().name),
                                    {},
                                    {"it has " + join_as(model_->providers().function_names(), quote),
                                     "a provider's function is the entrypoint if it is named \"forward\""}});
    return entry ? entry->signature->logical_name : name;
}

void HostSession::abandon_call() {
    request_ = nullptr;
    state_.values.roll_back();
    orchestrator_.reset();
}

void HostSession::check_usable() const {
    if (stopped_)
        throw Fault(MLN_NEEDS_RESET, {"the session needs a reset",
                                      {},
                                      {"an earlier call was stopped: " + *stopped_, "reset it, or restore a state"}});
}

Executor& HostSession::begin_graph_call() {
    check_usable();
    ++state_.graph_revision;
    return executor_;
}

void HostSession::store(std::string_view name, std::optional<Bytes> bytes) {
    state_.values.set(name, bytes);
    state_.values.commit();
}

void HostSession::reset() {
    executor_.reset();
    start_from({});
}

std::vector<std::byte> HostSession::save() {
    check_usable();
    return executor_.save_state(state_);
}

void HostSession::restore(Bytes saved) {
    start_from(executor_.restore_state(saved));
}

void HostSession::start_from(ApplicationState state) {
    state_ = std::move(state);
    orchestrator_.reset();
    providers_.reset();
    stopped_.reset();
}

Buffer HostSession::invoke(std::string_view name, Bytes input) {
    if (const LoadedModel::Entrypoint* entry = find_graph(*model_, name))
        return packed_calls_[model_->position_of(*entry)].run(begin_graph_call(), input);
    if (!model_->providers().has_function(name))
        reject_name(*model_, "graph or function", name, model_->providers().function_names());
    return providers_.call(name, input, *this);
}

std::vector<Runtime::Tensor> HostSession::run(std::string_view name, std::span<const Runtime::TensorView> inputs) {
    const LoadedModel::Entrypoint* entry = find_graph(*model_, name);
    if (!entry) reject_name(*model_, "graph", name, {});
    return begin_graph_call().run(*entry, {inputs});
}

std::optional<GraphView> HostSession::graph(std::string_view name) const {
    const LoadedModel::Entrypoint* entry = find_graph(*model_, name);
    if (!entry) return std::nullopt;
    return GraphView{model_->metadata(), *entry->signature};
}

void HostSession::reset_graphs() {
    begin_graph_call().reset();
}

void HostSession::emit(Bytes piece) {
    interrupt_.check();
    if (request_->stream && !request_->stream(piece)) interrupt_.cancel();
    interrupt_.check();
}

void HostSession::set_value(std::string_view name, std::optional<Bytes> bytes) {
    state_.values.set(name, bytes);
    if (bytes && state_.values.bytes() > limits_.memory)
        fail_with(MLN_MEMORY_LIMIT, "with {}, the session's values exceed its memory limit of {} bytes", quote(name),
                  limits_.memory);
}

std::optional<Buffer> HostSession::apply_hooks(std::string_view path, Bytes output) {
    return hooks_.apply(path, output);
}

}  // namespace Mln
