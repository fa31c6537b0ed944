// The two requests for a package's codec. The arguments of both are the export and a CodecQuery in its text form.
#pragma once

#include <string>

namespace Mln::Protocol {

/// The answer is a CodecLayout, in the files below.
inline constexpr const char* layout = "layout";
inline constexpr const char* refusal = "refusal";        ///< Plain text. With it, there is nothing else.
inline constexpr const char* components = "components";  ///< A name, a dtype and a length for each.
inline constexpr const char* decode = "decode";          ///< Text IR.
inline constexpr const char* encode = "encode";          ///< Text IR, but for a weight.

/// The answer is a file of bytes for each component.
inline constexpr const char* encoding = "encoding";
inline constexpr const char* values = "values";  ///< From mlnc, some rows of the weight in f32.

inline std::string component_file(const std::string& name) {
    return name + ".bytes";
}

}  // namespace Mln::Protocol
