// How a package learns about its checkpoint. The files are lists in the folder of protocol.hpp.
//
// A package that needs an answer which is not there writes a question and exits. mlnc answers and runs it again. So
// nothing is fetched or parsed for a package that does not ask.
#pragma once

#include "sdk/protocol.hpp"

namespace Mln::Protocol {

inline constexpr const char* question = "question";  ///< The name of one of the three answers.
inline constexpr const char* files = "files";        ///< The checkpoint's files; none if there is none.
inline constexpr const char* settings = "settings";  ///< Their file and, if that exists, a JSON object of them.
inline constexpr const char* tensors = "tensors";    ///< "gguf" or "safetensors", and a JSON object of shapes by key.
inline constexpr const char* ignored = "ignored";    ///< From the package: all other tensors must be used.

/// A package's program calls this before it constructs anything.
void ask_about_checkpoint_in(const Path& folder);

}  // namespace Mln::Protocol
