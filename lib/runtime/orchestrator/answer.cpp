#include "runtime/orchestrator/answer.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Copies as much as fits, and shortens both by that.
size_t pour(Bytes& source, std::span<std::byte>& place) {
    const size_t count = std::min(source.size(), place.size());
    std::copy_n(source.data(), count, place.data());
    source = source.subspan(count);
    place = place.subspan(count);
    return count;
}

}  // namespace

Answer::Answer(Bytes borrowed) : pieces_{borrowed} {}

Answer::Answer(Buffer owned) : head_(std::move(owned)) {}

void Answer::add_word(uint64_t word) {
    head_.append(std::as_bytes(std::span(&word, 1)));
}

void Answer::add_text(std::string_view text) {
    add_word(text.size());
    head_.append(text);
}

void Answer::add_tensors(std::vector<Runtime::Tensor> tensors) {
    for (Runtime::Tensor& tensor : tensors) pieces_.emplace_back(tensors_.emplace_back(std::move(tensor)).bytes());
}

size_t Answer::size() const {
    size_t size = head_.size() - head_taken_;
    for (const Bytes piece : pieces_) size += piece.size();
    return size;
}

void Answer::take(std::span<std::byte> place) {
    if (place.size() > size())
        fail_with(MLN_TRAPPED, "the orchestration took {} bytes of an answer that has {} left", place.size(), size());
    Bytes head = head_.bytes().subspan(head_taken_);
    head_taken_ += pour(head, place);
    for (Bytes& piece : pieces_) pour(piece, place);
}

}  // namespace Mln
