// The formats that need no package. Their codecs use only what a package's may.
#pragma once

#include <mln/sdk/codec.hpp>

#include <memory>

namespace Mln {

/// From the most bits for each weight to the fewest.
const std::vector<std::string>& builtin_formats();

/// Null if none has this name.
std::unique_ptr<Sdk::Codec> make_builtin_codec(std::string_view name);

}  // namespace Mln
