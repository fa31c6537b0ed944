// Addresses that are set aside once, and become memory piece by piece.
#pragma once

#include <cstddef>
#include <cstdint>

namespace Mln {

/// Failures throw a Fault with MLN_OUT_OF_MEMORY.
class Reservation {
public:
    /// `alignment` is a power of two.
    explicit Reservation(size_t bytes, size_t alignment = 1);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    uint8_t* start() const { return start_; }
    /// Makes whole pages usable. They are zeros, and become resident only when they are written.
    void open(size_t offset, size_t bytes);

private:
    size_t mapped_bytes_;
    void* mapping_;
    uint8_t* start_;
};

}  // namespace Mln
