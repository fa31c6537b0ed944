#include "runtime/cuda/graph_cache.hpp"

#include <algorithm>
#include <exception>

namespace Mln::Cuda {

Executable GraphCache::graph_for(Commands& commands) {
    // One command is issued faster than a graph is launched.
    if (commands.count() < 2) return nullptr;
    ++now_;
    if (const auto built = std::ranges::find(graphs_, commands.words(), &Built::words); built != graphs_.end()) {
        built->used = now_;
        return built->executable.get();
    }
    const uint64_t last_seen = note(commands);
    if (last_seen == 0 || !make_room(last_seen)) return nullptr;
    Owned<Executable> executable = build(commands);
    if (!executable.get()) return nullptr;
    return graphs_.emplace_back(Built{commands.words(), std::move(executable), now_}).executable.get();
}

void GraphCache::clear() {
    graphs_.clear();
    sightings_.clear();
}

uint64_t GraphCache::note(const Commands& commands) {
    constexpr size_t most_sightings = 4 * most_graphs;
    const std::span bytes = std::as_bytes(std::span(commands.words()));
    // Two runs with one hash only get a graph a little early.
    const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (const auto known = std::ranges::find(sightings_, hash, &Sighting::hash); known != sightings_.end())
        return std::exchange(known->time, now_);
    if (sightings_.size() < most_sightings)
        sightings_.push_back({hash, now_});
    else
        *std::ranges::min_element(sightings_, {}, &Sighting::time) = {hash, now_};
    return 0;
}

/// A graph gives way only to a run that came twice while it lay unused. Otherwise a cycle of more runs than there is
/// room for would build a graph for each, and launch none of them again.
bool GraphCache::make_room(uint64_t last_seen) {
    if (graphs_.size() < most_graphs) return true;
    const auto stalest = std::ranges::min_element(graphs_, {}, &Built::used);
    if (stalest->used > last_seen) return false;
    // If it is still running, the driver frees it afterwards.
    graphs_.erase(stalest);
    return true;
}

/// A graph only saves time, so the commands go without one if memory is short, or if another thread spoils the capture
/// by waiting for the whole GPU.
Owned<Executable> GraphCache::build(Commands& commands) {
    const Api& api = context_->api();
    api.capture_begin(capturing_.get(), CaptureMode::ThreadLocal);
    std::exception_ptr failure;
    try {
        commands.issue(capturing_.get());
    } catch (...) {
        failure = std::current_exception();
    }
    Graph captured = nullptr;
    const Result ended = api.capture_end.unchecked(capturing_.get(), &captured);
    if (ended == Result::CaptureInvalidated) return {};
    const Owned<Graph> graph(context_, captured, api.graph_destroy);
    if (failure) std::rethrow_exception(failure);
    api.capture_end.check(ended);

    Executable executable = nullptr;
    const Result instantiated = api.graph_instantiate.unchecked(&executable, graph.get(), 0);
    if (instantiated == Result::OutOfMemory) return {};
    api.graph_instantiate.check(instantiated);
    return {context_, executable, api.executable_destroy};
}

}  // namespace Mln::Cuda
