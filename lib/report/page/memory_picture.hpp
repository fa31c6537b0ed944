// A planned workspace as rectangles: bytes against time, with every dimension at its bound.
#pragma once

#include "loop/host.hpp"

namespace Mln {

struct MemoryPicture {
    /// It is in use from `first` to `last`, both included. Time counts the stages of kernels.
    struct Block {
        std::vector<Host::Buffer> buffers;  ///< Each is written over the one before it.
        int64_t offset = 0, bytes = 0;
        size_t first = 0, last = 0;
    };

    std::string function;
    Device device = Device::Local;
    int64_t shared_bytes = 0, worker_bytes = 0;
    std::vector<Block> blocks;
    std::vector<size_t> call_times;  ///< When each call begins, in the order of the text.
};

/// For each function of a program whose memory is planned: the host's workspace, and the GPU's if that holds anything.
std::vector<MemoryPicture> memory_pictures(Program program);

}  // namespace Mln
