// Trained weights: mapped safetensors or GGUF files, by key.
#pragma once

#include <map>

#include <mln/dtype.hpp>
#include <span>
#include <vector>

#include "support/files.hpp"

namespace Mln {

struct GgmlType;
struct WeightsPlan;

/// Rows lie along the last axis, and are counted over all the others.
struct StoredTensor {
    std::string type;            ///< As the file spells it: "F32", "I64", "F8_E4M3", "Q4_K".
    std::optional<DType> dtype;  ///< In a safetensors or GGUF file, set only for f32, f16 and bf16.
    std::vector<int64_t> shape;
    std::string_view bytes;             ///< Little-endian and row-major, not always aligned.
    std::shared_ptr<const void> owner;  ///< Keeps the bytes alive.
    Path file;
    const GgmlType* blocks = nullptr;  ///< In place of a dtype, if it is in GGML blocks that mlnc can read (ggml.hpp).
    bool mapped = false;               ///< The bytes are a file's pages, which can be read again after `release`.

    int64_t row_count() const;
    int64_t row_length() const;
    /// As they are stored. A row is whole blocks.
    std::string_view row_bytes(int64_t first, int64_t count) const;
    /// Fills `values`, which is whole rows long, from row `first` on. It takes blocks, or a floating-point dtype.
    void read_rows(int64_t first, std::span<float> values) const;

    /// Takes the pages out of this process's resident memory, if they are mapped. Any thread may still read them.
    void release_rows(int64_t first, int64_t count) const;
    void release() const;
};

/// Copies share the mappings.
struct Checkpoint {
    std::map<std::string, StoredTensor> tensors;
    std::vector<Path> files;
    /// Where the settings are: the GGUF file with the metadata, or the config.json beside safetensors files, if any.
    std::optional<Path> settings;
    bool is_gguf = false;
};

/// Each path is a safetensors or GGUF file, the index of a sharded safetensors checkpoint (*.index.json), or a folder
/// with one of them. One part of a split GGUF file stands for all. Throws Error.
Checkpoint open_checkpoint(std::span<const Path> paths);

/// What `[weights]` names, fetched first if it is on the hub and not in its cache. Empty if it names nothing.
Checkpoint open_checkpoint(const WeightsPlan& weights);

/// A weight that the model needs.
struct ExpectedWeight {
    std::string key;
    std::vector<int64_t> shape;
};

/// Throws one Error that lists every weight that is missing, misshapen or of a type that cannot be used.
/// If it returns, `checkpoint.tensors.at(key)` exists for each, and has a dtype or blocks.
void check_weights(const Checkpoint& checkpoint, std::span<const ExpectedWeight> expected);

}  // namespace Mln
