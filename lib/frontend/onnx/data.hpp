// The tensors that an ONNX file stores, and how they become tensors of mlnc's types.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"

namespace Mln::Onnx {

/// One of TensorProto.DataType.
struct ElementType {
    std::string_view name;
    int bits = 0;
    std::optional<DType> dtype;  ///< What holds its values without loss.

    /// Whether mlnc has this very type. Otherwise only constants can have it, and they are widened.
    bool is_plain() const { return dtype && bits_of(*dtype) == bits; }
};

/// An unknown code gives a type without a dtype.
const ElementType& element_type(int64_t code);

struct Sparse;

struct Data {
    std::string name;
    int64_t type = 0;
    std::vector<int64_t> shape;
    std::string_view bytes;  ///< As in raw_data, whichever field they came from.
    std::shared_ptr<const void> owner;
    std::optional<std::map<std::string, std::string>> external;  ///< Location, offset and length.
    std::shared_ptr<const Sparse> sparse;
};

struct Sparse {
    Data values, indices;
};

/// What the dense tensor takes in a file. Throws Error if its shape is not valid.
int64_t stored_bytes(const Data& data);

class DataReader {
public:
    /// Maps the files that the tensors name. Throws one Error for all that are missing, too short or out of bounds.
    DataReader(const Path& model, std::span<const Data> external);

    /// Dense, and of a plain type. Throws Error.
    StoredTensor read(const Data& data) const;

private:
    std::string_view external_bytes(const Data& data) const;
    StoredTensor densified(const Data& data) const;

    std::map<std::string, MappedFile> files_;  ///< By location.
};

}  // namespace Mln::Onnx
