// Encodes weights in bounded pieces, into files that stay mapped after they are removed.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"
#include "frontend/formats/codecs.hpp"
#include "frontend/formats/orientation.hpp"

namespace Mln {

struct EncodingJob {
    Stored stored;
    const StoredTensor& source;
    Matrix matrix;
    bool repacks;  ///< The source is in blocks that the format holds exactly, and the matrix has them whole.
    const CodecProvider& provider;
    const CodecLayout& layout;
};

/// One tensor for each component. Several threads may call it at once. Throws Error.
std::vector<StoredTensor> encode_weight(const EncodingJob& job);

/// Whether the rows of the matrix are made of whole blocks of the tensor.
bool has_whole_blocks(const StoredTensor& tensor, const Matrix& matrix);

/// A tensor in blocks, as f32.
StoredTensor widened(const StoredTensor& tensor);

}  // namespace Mln
