// Loading a .mln file and running it. Failures throw a std::runtime_error whose what() says what is wrong.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <filesystem>
#include <string_view>

namespace Mln {
class Executor;
class LoadedModel;
}  // namespace Mln

namespace Mln::Runtime {

/// A loaded artifact. Copies share its code and mapped weights, and any thread may use them.
class Model {
public:
    /// An artifact holds executable code: load only what you trust.
    explicit Model(const std::filesystem::path& path);

    /// Reads all the weights, and throws if their checksum differs. Loading has checked everything else.
    void check_weights() const;

private:
    friend class Session;
    std::shared_ptr<const LoadedModel> loaded_;
};

struct SessionOptions {
    size_t threads = 0;  ///< 0 means one for each CPU that the process may use.
};

/// One user of a model, with its own threads, workspace and state. It takes one call at a time.
class Session {
public:
    explicit Session(const Model& model, const SessionOptions& options = {});
    Session(Session&&) noexcept;
    Session& operator=(Session&&) noexcept;
    ~Session();

    /// Inputs and outputs are in the model's order. Open dimensions follow from the inputs' shapes.
    /// An empty `entrypoint` means the model's first.
    std::vector<Tensor> run(const std::vector<TensorView>& inputs, std::string_view entrypoint = {});

    /// Sets the state to zeros, as in a new session.
    void reset();

private:
    std::unique_ptr<Executor> executor_;
};

}  // namespace Mln::Runtime
