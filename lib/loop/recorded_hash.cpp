#include "loop/recorded_hash.hpp"

#include <set>

#include "support/hash.hpp"

namespace Mln {

std::string recorded_hash(const Kernel& kernel) {
    Kernel nameless = kernel;
    nameless.name.clear();
    std::string text = text_of(nameless);
    for (size_t at = 0; (at = text.find("nan(0x", at)) != std::string::npos;) {
        at = text.find('(', at);
        text.erase(at, text.find(')', at) + 1 - at);
    }
    return hash_of(text);
}

std::vector<std::string> recorded_hashes(std::span<const Kernel> kernels) {
    std::vector<std::string> hashes;
    std::set<std::string> taken;
    for (const Kernel& kernel : kernels) {
        std::string hash = recorded_hash(kernel);
        if (!taken.insert(hash).second) hash = hash_of(structural_hash(kernel));
        hashes.push_back(std::move(hash));
    }
    return hashes;
}

}  // namespace Mln
