// Reads a step in the form that messages show it in, which is short enough for a command line.
#pragma once

#include "transform/step.hpp"

namespace Mln {

/// Reads what `text_of` writes, as in "LoopTiling(map #7; tile_size = 6)", or less: "LoopTiling(7, tile_size=6)".
/// A type that is left out stays empty. Names and indices need no quotes. Throws Error, which names `source`.
Step parse_step(std::string_view text, const std::string& source);

}  // namespace Mln
