#include "runtime/cuda/commands.hpp"

#include "support/diagnostic.hpp"

namespace Mln::Cuda {

void Commands::add(std::initializer_list<uint64_t> words) {
    words_.insert(words_.end(), words);
    ++count_;
}

void Commands::launch(size_t kernel, const uint32_t grid[3], const uint64_t* arguments) {
    const uint32_t argument_count = model_.kernels().at(kernel).argument_count;
    add({Launch, kernel, grid[0], grid[1], grid[2]});
    words_.insert(words_.end(), arguments, arguments + argument_count);
}

void Commands::clear(Address memory, size_t bytes) {
    add({Clear, memory, bytes});
}

void Commands::copy(Address to, Address from, size_t bytes) {
    add({Copy, to, from, bytes});
}

void Commands::forget() {
    words_.clear();
    count_ = 0;
}

uint64_t* Commands::issue_launch(uint64_t* word, Stream stream) {
    const DeviceModel::Kernel& kernel = model_.kernels()[word[1]];
    const auto x = static_cast<unsigned>(word[2]), y = static_cast<unsigned>(word[3]),
               z = static_cast<unsigned>(word[4]);
    uint64_t* arguments = word + 5;
    // The null after them lets the simulated driver tell that a kernel takes more than it gets.
    argument_addresses_.assign(kernel.argument_count + size_t{1}, nullptr);
    for (size_t i = 0; i < kernel.argument_count; ++i) argument_addresses_[i] = &arguments[i];

    const Api& api = model_.api();
    const Result result =
        api.launch.unchecked(kernel.function, x, y, z, kernel.block[0], kernel.block[1], kernel.block[2],
                             kernel.shared_bytes, stream, argument_addresses_.data(), nullptr);
    if (result != Result::Success)
        throw_failure(api, fmt::format("launching {} on {} x {} x {} blocks", kernel.name, x, y, z).c_str(), result);
    return arguments + kernel.argument_count;
}

void Commands::issue(Stream stream) {
    const Api& api = model_.api();
    for (uint64_t *word = words_.data(), *end = word + words_.size(); word < end;) {
        if (*word == Launch) {
            word = issue_launch(word, stream);
        } else if (*word == Clear) {
            api.memory_set(word[1], 0, word[2], stream);
            word += 3;
        } else {
            api.copy_on_device(word[1], word[2], word[3], stream);
            word += 4;
        }
    }
}

}  // namespace Mln::Cuda
