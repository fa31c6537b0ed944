// One of the forms of a model that an object holds. NAME_init picks the last that the machine runs.
#pragma once

#include "codegen/target.hpp"
#include "loop/host.hpp"

namespace Mln {

/// The variants of a model have the same functions and calls. Their kernels have taken different steps.
struct Variant {
    const Program& program;
    const Target& target;
};

/// The extensions that any of them uses. A position here is a bit of NAME_missing_extensions.
std::vector<std::string> extensions_of(std::span<const Variant> variants);
/// The bits of those extensions that the target needs.
uint64_t bits_among(std::span<const std::string> extensions, const Target& target);

}  // namespace Mln
