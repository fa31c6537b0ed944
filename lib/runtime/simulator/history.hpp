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
        // Nearly every access is of whole records in one page.
        if (const size_t start = offset % page_bytes; size > 0 && size <= page_bytes - start) [[likely]] {
            if (Page& page = pages_[offset / page_bytes]; page.has_boundary(start | size)) [[likely]]
                return page.visit(start, size, visitor);
        }
        refine_and_visit(offset, size, visitor);
    }

private:
    static constexpr size_t page_bytes = 4096;

    struct Page {
        std::vector<Uses> records;  ///< One for every 2^shift bytes, or none before the first access.
        uint32_t shift = 0;
        uint32_t mask = ~0U;  ///< The bits of an offset that fall inside a record.

        bool has_boundary(size_t offset) const { return (offset & mask) == 0; }

        template <typename Visitor>
        void visit(size_t start, size_t size, Visitor visitor) {
            Uses* uses = &records[start >> shift];
            const Uses* const end = uses + (size >> shift);
            do visitor(*uses);
            while (++uses != end);
        }

        /// Splits the records until one starts at every multiple of `boundary`.
        void refine(size_t boundary);
    };

    template <typename Visitor>
    [[gnu::noinline]] void refine_and_visit(size_t offset, size_t size, Visitor visitor) {
        while (size > 0) {
            Page& page = pages_[offset / page_bytes];
            const size_t start = offset % page_bytes, count = std::min(size, page_bytes - start);
            if (!page.has_boundary(start | count)) page.refine(start | count);
            page.visit(start, count, visitor);
            offset += count;
            size -= count;
        }
    }

    std::vector<Page> pages_;
};

}  // namespace Mln::Simulator
