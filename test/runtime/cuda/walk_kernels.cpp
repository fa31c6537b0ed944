// The kernels of walk_model.c, as an image for the simulator.
#include "runtime/simulator/interface.hpp"

namespace {

using Mln::Simulator::Entry;
using Mln::Simulator::Services;

template <typename T>
T load(Services* gpu, uint64_t array, uint64_t i = 0) {
    return *static_cast<const T*>(gpu->read_global(gpu, array + i * sizeof(T), sizeof(T), sizeof(T)));
}

template <typename T>
void store(Services* gpu, uint64_t array, uint64_t i, T value) {
    *static_cast<T*>(gpu->write_global(gpu, array + i * sizeof(T), sizeof(T), sizeof(T))) = value;
}

/// (to, from, addend, n)
void add(Services* gpu, const uint64_t* arguments) {
    const uint64_t i = uint64_t{gpu->ctaid[0]} * gpu->ntid[0] + gpu->tid[0];
    if (i < arguments[3])
        store(gpu, arguments[0], i, load<float>(gpu, arguments[1], i) + load<float>(gpu, arguments[2]));
}

/// (counter)
void count(Services* gpu, const uint64_t* arguments) {
    store(gpu, arguments[0], 0, load<int64_t>(gpu, arguments[0]) + 1);
}

/// (kept, how many, x, least, n)
void keep(Services* gpu, const uint64_t* arguments) {
    uint64_t kept = 0;
    for (uint64_t i = 0; i < arguments[4]; ++i)
        if (const auto x = load<float>(gpu, arguments[2], i); x >= load<float>(gpu, arguments[3]))
            store(gpu, arguments[0], kept++, x);
    store(gpu, arguments[1], 0, kept);
}

}  // namespace

extern const uint32_t version asm("mln.simulator.version") = Mln::Simulator::interface_version;
extern const Entry add_entry asm("mln.entry.add") = {add, "wrrr"};
extern const Entry count_entry asm("mln.entry.count") = {count, "w"};
extern const Entry keep_entry asm("mln.entry.keep") = {keep, "wwrrr"};
