// The answer to a request, which waits until the orchestration has made room for it.
#pragma once

#include <string>
#include <vector>

#include "runtime/services.hpp"

namespace Mln {

/// Words and texts, and then pieces of any size, which are copied only when they are taken.
class Answer {
public:
    Answer() = default;
    /// The bytes must last until the next request.
    explicit Answer(Bytes borrowed);
    explicit Answer(Buffer owned);

    void add_word(uint64_t word);
    void add_text(std::string_view text);
    /// Their elements.
    void add_tensors(std::vector<Runtime::Tensor> tensors);

    /// What is left to take.
    size_t size() const;
    /// Fills `place` with the next bytes. Throws a Fault if there are too few.
    void take(std::span<std::byte> place);

private:
    Buffer head_;
    std::vector<Runtime::Tensor> tensors_;
    std::vector<Bytes> pieces_;
    size_t head_taken_ = 0;
};

}  // namespace Mln
