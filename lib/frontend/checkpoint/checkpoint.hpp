// Trained weights: mapped safetensors files, by key.
#pragma once

#include <map>

#include <mln/dtype.hpp>
#include <span>
#include <vector>

#include "support/files.hpp"

namespace Mln {

struct WeightsPlan;

struct StoredTensor {
    std::string type;            ///< As the file spells it: "F32", "I64", "F8_E4M3".
    std::optional<DType> dtype;  ///< In a safetensors file, set only for f32, f16 and bf16.
    std::vector<int64_t> shape;
    std::string_view bytes;             ///< Little-endian and row-major, not always aligned.
    std::shared_ptr<const void> owner;  ///< Keeps the bytes alive.
    Path file;
};

/// Copies share the mappings.
struct Checkpoint {
    std::map<std::string, StoredTensor> tensors;
    std::vector<Path> files;
};

/// Each path is a safetensors file, the index of a sharded one (*.index.json), or a folder with either. Throws Error.
Checkpoint open_checkpoint(std::span<const Path> paths);

/// What `[weights]` names, fetched first if it is on the hub and not in its cache. Empty if it names nothing.
Checkpoint open_checkpoint(const WeightsPlan& weights);

/// A weight that the model needs.
struct ExpectedWeight {
    std::string key;
    std::vector<int64_t> shape;
};

/// Throws one Error that lists every weight that is missing, misshapen or of a type that cannot be used.
/// If it returns, `checkpoint.tensors.at(key)` exists for each, and has a dtype.
void check_weights(const Checkpoint& checkpoint, std::span<const ExpectedWeight> expected);

}  // namespace Mln
