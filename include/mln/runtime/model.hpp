// Loading a .mln file, and what it holds. Errors throw Failure.
#pragma once

#include <mln/runtime/failure.hpp>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace Mln::Runtime {

/// A loaded artifact. Copies share its code and mapped weights, and any thread may use them.
class Model {
public:
    /// An artifact holds executable code: load only what you trust.
    explicit Model(const std::filesystem::path& path) : Model(path, {}) {}
    /// The same, but of the artifact's CPU variants none is picked that is newer than the one with this name.
    Model(const std::filesystem::path& path, std::string_view cpu) {
        const std::string newest(cpu);
        mln_model_options options{};
        options.size = sizeof options;
        options.cpu = newest.c_str();
        mln_model* model = nullptr;
        throw_unless_ok(mln_model_load(path.c_str(), &options, &model));
        handle_.reset(model, mln_model_free);
    }

    /// The name of the CPU variant in use.
    std::string_view cpu() const { return info().cpu; }

    /// Reads all the weights, and throws if their checksum differs. Loading has checked everything else.
    void check_weights() const { throw_unless_ok(mln_model_check_weights(handle())); }

    /// What these three give lasts as long as any copy or session of the model.
    const mln_model_info& info() const {
        const mln_model_info* found = nullptr;
        throw_unless_ok(mln_model_describe(handle(), &found));
        return *found;
    }
    /// By its name or logical name. None means the first.
    const mln_graph_info& graph(std::string_view name = {}) const {
        const mln_graph_info* found = nullptr;
        throw_unless_ok(mln_model_find_graph(handle(), std::string(name).c_str(), &found));
        return *found;
    }
    std::span<const std::byte> asset(std::string_view name) const {
        const mln_asset_info* found = nullptr;
        throw_unless_ok(mln_model_find_asset(handle(), std::string(name).c_str(), &found));
        return {static_cast<const std::byte*>(found->data), found->size};
    }

    /// For the C API. This keeps owning it.
    const mln_model* handle() const { return handle_.get(); }

private:
    std::shared_ptr<mln_model> handle_;
};

}  // namespace Mln::Runtime
