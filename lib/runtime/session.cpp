#include <mln/runtime/session.hpp>

#include "runtime/executor.hpp"

namespace Mln::Runtime {

Model::Model(const std::filesystem::path& path) : loaded_(std::make_shared<const LoadedModel>(path)) {}

Model::Model(const std::filesystem::path& path, std::string_view cpu)
    : loaded_(std::make_shared<const LoadedModel>(path, cpu)) {}

std::string_view Model::cpu() const {
    return loaded_->cpu();
}

void Model::check_weights() const {
    loaded_->artifact().check_weights();
}

Session::Session(const Model& model, const SessionOptions& options)
    : executor_(std::make_unique<Executor>(model.loaded_, options.threads)) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(const std::vector<TensorView>& inputs, std::string_view entrypoint) {
    return executor_->run(inputs, entrypoint);
}

CallSignature Session::signature(const std::vector<InputArray>& inputs, std::string_view entrypoint) {
    return executor_->signature(inputs, entrypoint);
}

std::span<const std::vector<int64_t>> Session::enqueue(const std::vector<InputArray>& inputs,
                                                       const std::vector<OutputArray>& outputs, DeviceStream stream,
                                                       std::string_view entrypoint) {
    return executor_->enqueue(inputs, outputs, static_cast<Cuda::Stream>(stream), entrypoint);
}

void Session::wait() {
    executor_->wait();
}

void Session::reset() {
    executor_->reset();
}

std::vector<std::byte> Session::save_state() {
    return executor_->save_state();
}

void Session::restore_state(std::span<const std::byte> saved) {
    executor_->restore_state(saved);
}

}  // namespace Mln::Runtime
