// Cuts vectors to the width that an instruction takes, or fills them up to it.
#pragma once

#include <algorithm>
#include <bit>

#include "codegen/scalar_ops.hpp"

namespace Mln {

inline unsigned lanes_of(const llvm::Value* vector) {
    return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

/// The width of the narrowest register that holds so many lanes of 32 bits.
inline unsigned whole_vector(unsigned lanes) {
    return std::max(std::bit_ceil(lanes), 4U);
}

/// The lanes from `first` on. Those beyond the last hold anything.
inline llvm::Value* lanes_from(Builder& builder, llvm::Value* vector, unsigned first, unsigned count) {
    if (first == 0 && count == lanes_of(vector)) return vector;
    std::vector<int> mask(count);
    for (unsigned i = 0; i < count; ++i) mask[i] = first + i < lanes_of(vector) ? static_cast<int>(first + i) : -1;
    llvm::Value* lanes = builder.CreateShuffleVector(vector, mask);
    return first + count > lanes_of(vector) ? builder.CreateFreeze(lanes) : lanes;
}

}  // namespace Mln
