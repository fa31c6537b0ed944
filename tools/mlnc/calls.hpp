// The commands that call an artifact. Each returns the text for standard output, beyond what it has streamed.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <optional>
#include <vector>

#include "support/files.hpp"

namespace Mln {

/// What `run` and `bench` share.
struct CallOptions {
    Path artifact;
    std::vector<std::string> inputs;  ///< FILE or NAME=FILE.
    std::string entrypoint;           ///< Empty means the first.
    size_t threads = 0;               ///< 0 means every CPU that the process may use.
    Path load_state;                  ///< Empty means that the state starts as zeros.
    bool json = false;
    std::string cpu;  ///< The newest of the artifact's variants that may run. Empty means any.
};

struct RunOptions {
    CallOptions call;
    Path output;      ///< Empty means this folder for arrays, and standard output for bytes.
    Path save_state;  ///< Empty means that it is not saved.
    bool check_weights = false;
    std::optional<std::string> text;  ///< "-" means standard input.
    std::vector<std::string> values;  ///< NAME=VALUE.
    double deadline_seconds = 0;      ///< 0 means none.
    size_t memory_limit = 0;          ///< 0 means the runtime's default.
};

struct BenchOptions {
    CallOptions call;
    std::vector<std::string> dimensions;  ///< NAME=N, for seeded inputs.
    Path output;                          ///< Empty means that the outputs are not written.
    int runs = 30;
    int warmup = 3;
    bool profile = false;
    Path trace;  ///< Empty means that none is written.
};

/// Writes output_0.npy, output_1.npy and so on, all or none. Returns their paths.
std::vector<Path> write_outputs(const Path& folder, std::span<const Runtime::Tensor> outputs);

std::string run(const RunOptions& options);
std::string bench(const BenchOptions& options);

}  // namespace Mln
