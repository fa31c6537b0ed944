// Cuts a module's assembly or PTX into the functions of its kernels.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace Mln {

struct Listing {
    std::string_view symbol, text;
};

/// By the names of kernels: a kernel's own function, its tasks, and those for further CPUs. They point into the text.
using Listings = std::map<std::string_view, std::vector<Listing>>;

Listings split_assembly(std::string_view assembly);
/// A kernel has an entry for each of its launches.
Listings split_ptx(std::string_view ptx);

}  // namespace Mln
