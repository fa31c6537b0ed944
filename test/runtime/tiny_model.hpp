// An artifact made without the compiler, from tiny_model.c: y = 2 * (x + table[ids]), and a count of calls.
#pragma once

#include <mln/c/abi.h>
#include <mln/runtime/tensor.hpp>

#include "artifact/application.hpp"
#include "support/files.hpp"

namespace Mln {

struct TinyModel {
    std::vector<float> table{0, 1, 2, 10, 11, 12, 20, 21, 22};  ///< Rows of three.
    std::string triple;                                         ///< Empty means this machine.
    int init_status = MLN_OK;
    bool has_twin = false;  ///< A second entrypoint, `twin`, does the same.
    Application application;

    /// Returns the artifact's path.
    Path write(const Path& folder) const;
};

std::string this_machines_triple();

/// The bytes of a shared object, compiled strictly as C99.
std::string compile_shared(const Path& source, const std::vector<std::string>& flags = {});

template <typename T>
Runtime::TensorView view_of(DType dtype, std::vector<int64_t> shape, const std::vector<T>& values) {
    return {dtype, std::move(shape), std::as_bytes(std::span(values))};
}

template <typename T>
std::vector<T> values_of(const Runtime::Tensor& tensor) {
    return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

}  // namespace Mln
