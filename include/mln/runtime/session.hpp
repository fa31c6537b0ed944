// Loading a .mln file and running it. Failures throw a std::runtime_error whose what() says what is wrong.
#pragma once

#include <mln/runtime/device.hpp>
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
    /// The same, but of the artifact's CPU variants none is picked that is newer than the one with this name.
    Model(const std::filesystem::path& path, std::string_view cpu);

    /// The name of the CPU variant in use.
    std::string_view cpu() const;

    /// Reads all the weights, and throws if their checksum differs. Loading has checked everything else.
    void check_weights() const;

private:
    friend class DeviceTensor;
    friend class Session;
    std::shared_ptr<const LoadedModel> loaded_;
};

struct SessionOptions {
    size_t threads = 0;  ///< 0 means one for each CPU that the process may use.
};

/// One user of a model, with its own threads, workspace and state. It takes one call at a time.
class Session {
public:
    /// If the model has device kernels, its first session loads them and the weights onto the GPU.
    explicit Session(const Model& model, const SessionOptions& options = {});
    Session(Session&&) noexcept;
    Session& operator=(Session&&) noexcept;
    ~Session();

    /// Inputs and outputs are in the model's order. Open dimensions follow from the inputs' shapes.
    /// An empty `entrypoint` means the model's first.
    std::vector<Tensor> run(const std::vector<TensorView>& inputs, std::string_view entrypoint = {});

    /// The outputs' types and shapes for inputs of these, and where each port lives. The inputs need no data.
    CallSignature signature(const std::vector<InputArray>& inputs, std::string_view entrypoint = {});

    /// Puts a call on the stream, after the session's earlier calls on any stream. It waits for the GPU only where
    /// something must be copied to or from the host. Device arrays are in use until the stream has done the work; host
    /// arrays only until this returns. Gives the outputs' actual shapes, which last until the session is next used.
    std::span<const std::vector<int64_t>> enqueue(const std::vector<InputArray>& inputs,
                                                  const std::vector<OutputArray>& outputs,
                                                  DeviceStream stream = nullptr, std::string_view entrypoint = {});

    /// Returns when the GPU has finished the session's calls, and throws if one of them failed there.
    void wait();

    /// Sets the state to zeros, as in a new session.
    void reset();
    /// The state, in a versioned form that may go into a file. It waits for the session's calls.
    std::vector<std::byte> save_state();
    /// Takes what any session saved, on any device, if its model has the same layout of state. Otherwise, or if the
    /// bytes are damaged, it throws and leaves the state as it was.
    void restore_state(std::span<const std::byte> saved);

private:
    std::unique_ptr<Executor> executor_;
};

}  // namespace Mln::Runtime
