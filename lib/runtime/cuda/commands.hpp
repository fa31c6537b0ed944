// A straight-line run of work for the GPU, written down so that it can be recognised when it comes again.
#pragma once

#include "runtime/cuda/device_model.hpp"

namespace Mln::Cuda {

/// It keeps its memory when it is emptied, so a model that has run once adds commands without allocating.
class Commands {
public:
    explicit Commands(const DeviceModel& model) : model_(model) {}

    void launch(size_t kernel, const uint32_t grid[3], const uint64_t* arguments);
    void clear(Address memory, size_t bytes);
    void copy(Address to, Address from, size_t bytes);

    size_t count() const { return count_; }
    /// Runs with equal words do the same: every extent, address and argument is among them.
    const std::vector<uint64_t>& words() const { return words_; }
    void forget();

    /// Puts each command on the stream.
    void issue(Stream stream);

private:
    enum Kind : uint64_t { Launch, Clear, Copy };

    void add(std::initializer_list<uint64_t> words);
    /// Returns the word after the launch's own.
    uint64_t* issue_launch(uint64_t* word, Stream stream);

    const DeviceModel& model_;
    std::vector<uint64_t> words_;
    size_t count_ = 0;
    std::vector<void*> argument_addresses_;
};

}  // namespace Mln::Cuda
