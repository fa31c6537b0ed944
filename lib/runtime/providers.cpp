#include "runtime/providers.hpp"

#include <list>

#include "runtime/provider/call.hpp"
#include "runtime/provider/library.hpp"
#include "support/lexer.hpp"

namespace Mln {

/// A provider between its `load` and its `unload`.
class LoadedProvider : public ProviderLibrary {
public:
    LoadedProvider(const Application::Named& provider, std::span<const Application::Named> assets)
        : ProviderLibrary(provider.name, provider.bytes), assets_(assets) {
        ProviderCall call(assets_, nullptr);
        if (table().load) call.run(table().load, title(), "failed to load");
        shared_ = call.shared;
    }
    LoadedProvider(const LoadedProvider&) = delete;
    LoadedProvider& operator=(const LoadedProvider&) = delete;
    ~LoadedProvider() {
        if (table().unload) table().unload(shared_);
    }

    void* shared() const { return shared_; }

    /// A session's state, which closes itself.
    std::shared_ptr<void> open() const {
        ProviderCall call(assets_, nullptr);
        call.shared = shared_;
        if (table().open) call.run(table().open, title(), "failed to open a session");
        return {call.state, [this](void* state) {
                    if (table().close) table().close(shared_, state);
                }};
    }

private:
    std::span<const Application::Named> assets_;
    void* shared_ = nullptr;
};

struct Providers::Loaded {
    struct Function {
        const LoadedProvider* provider;
        const mln_provider_function* entry;
    };

    std::vector<Application::Named> assets;
    std::list<LoadedProvider> providers;
    std::map<std::string, Function, std::less<>> functions;
    std::vector<Operator> operators;
};

Providers::Providers() : loaded_(std::make_shared<Loaded>()) {}

Providers::Providers(const Application& application) {
    const auto loaded = std::make_shared<Loaded>();
    loaded->assets = application.assets;
    for (const Application::Named& each : application.providers) {
        const LoadedProvider& provider = loaded->providers.emplace_back(each, loaded->assets);
        for (const mln_provider_function& function : provider.functions())
            loaded->functions[each.name + "." + function.name] = {&provider, &function};
        for (const mln_operator* table : provider.operators())
            loaded->operators.push_back({table, provider.shared(), each.name});
    }
    loaded_ = loaded;
}

bool Providers::has_function(std::string_view name) const {
    return loaded_->functions.contains(name);
}

std::vector<std::string> Providers::function_names() const {
    std::vector<std::string> names;
    names.reserve(loaded_->functions.size());
    for (const auto& [name, function] : loaded_->functions) names.push_back(name);
    return names;
}

const std::vector<Providers::Operator>& Providers::operators() const {
    return loaded_->operators;
}

namespace {

[[noreturn]] void reject_name(std::string_view name, const std::vector<std::string>& known) {
    std::vector<std::string> notes = suggest(name, known);
    if (notes.empty() && !known.empty()) notes.push_back("the providers have " + join_as(known, quote));
    throw Fault(MLN_NOT_FOUND, {"no provider has the function " + quote(name), {}, std::move(notes)});
}

class Nesting {
public:
    explicit Nesting(int& depth) : depth_(++depth) {}
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

private:
    int& depth_;
};

}  // namespace

Buffer ProviderSession::call(std::string_view name, Bytes input, Services& services) {
    const Providers::Loaded& loaded = *providers_.loaded_;
    const auto found = loaded.functions.find(name);
    if (found == loaded.functions.end()) reject_name(name, providers_.function_names());
    const auto& [provider, function] = found->second;
    if (depth_ == max_depth)
        fail_with(MLN_PROVIDER_FAILED, "calls of providers' functions nest more than {} deep", max_depth);
    const Nesting nesting(depth_);

    auto state = states_.find(provider);
    if (state == states_.end()) state = states_.emplace(provider, provider->open()).first;

    ProviderCall call(loaded.assets, &services);
    call.shared = provider->shared();
    call.state = state->second.get();
    call.data = function->data;
    call.input = input.data();
    call.input_size = input.size();
    return call.run(function->call, found->first, "failed");
}

}  // namespace Mln
