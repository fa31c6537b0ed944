// Who last wrote and read each byte of a stretch of memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace Mln::Simulator {

/// When and by whom: the number of a phase, and in the low bits a thread of the block. A phase is the time from one
/// barrier to the next; they are counted through all the blocks of a launch. Zero stands for never.
using Stamp = uint64_t;

struct Uses {
    Stamp write = 0, read = 0;
};

/// Neighbouring bytes share one record until an access tells them apart, so wide accesses cost no more than narrow
/// ones.
class History {
public:
    explicit History(size_t bytes) : pages_((bytes + page_bytes - 1) / page_bytes) {}

    /// Calls `visitor(Uses&)` for the records of just these bytes.
    template <typename Visitor>
    void visit(size_t offset, size_t size, Visitor visitor) {
        while (size > 0) {
            Page& page = pages_[offset / page_bytes];
            const size_t start = offset % page_bytes, count = std::min(size, page_bytes - start);
            if (((start | count) & page.mask) != 0) [[unlikely]]
                page.refine(start | count);
            Uses* uses = &page.records[start >> page.shift];
            for (const Uses* end = uses + (count >> page.shift); uses != end; ++uses) visitor(*uses);
            offset += count;
            size -= count;
        }
    }

private:
    static constexpr size_t page_bytes = 4096;

    struct Page {
        std::vector<Uses> records;  ///< One for every 2^shift bytes, or none before the first access.
        uint32_t shift = 0;
        uint32_t mask = ~0U;  ///< The bits of an offset that fall inside a record.

        /// Splits the records until one starts at every multiple of `boundary`.
        void refine(size_t boundary);
    };

    std::vector<Page> pages_;
};

}  // namespace Mln::Simulator
