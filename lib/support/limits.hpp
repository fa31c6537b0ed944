// The limits on what input may ask for. They lie far above real use, and keep a small file from taking all the memory,
// time or stack. docs/limits.md lists each by its name here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "support/diagnostic.hpp"

namespace Mln {

/// A limit on the model as a whole has been passed. Code that recovers from an Error, to try another way or to list
/// further faults, must let this one through.
class Exhausted : public Error {
public:
    using Error::Error;
};

/// A size may be any kind of number, so that a product can be formed in doubles, which do not wrap around.
struct Limit {
    int64_t most;
    std::string_view measure;  ///< Puts a size into words.
    std::string_view advice;

    bool allows(auto size) const { return static_cast<double>(size) <= static_cast<double>(most); }

    /// Throws Error if the size is over the limit. The complaint names the thing, as in "the header is too large".
    template <typename Size, typename... Arguments>
    void check(Size size, fmt::format_string<Arguments...> complaint, Arguments&&... arguments) const {
        if (allows(size)) return;
        throw Error(refusal(static_cast<double>(size), fmt::format(complaint, std::forward<Arguments>(arguments)...)));
    }

    /// The same, but throws Exhausted.
    void check_total(auto size, std::string_view complaint) const {
        if (!allows(size)) throw Exhausted(refusal(static_cast<double>(size), complaint));
    }

private:
    Diagnostic refusal(double size, std::string_view complaint) const;
};

namespace Limits {

inline constexpr std::string_view damage = "no real file needs this much: check that it is not damaged";
inline constexpr std::string_view smaller = "use loops in place of copies, or split the model";
inline constexpr std::string_view simpler = "fix some dimensions with --dim, or simplify how shapes are computed";
inline constexpr std::string_view lower = "lower its extents or their bounds: memory is planned for the largest";
inline constexpr std::string_view later = "leave it to run time: build with -O0, or disable the pass constant-folding";
inline constexpr std::string_view fewer = "take fewer steps that tile, copy or unroll loops";

// Tensors

inline constexpr Limit rank{128, "{} axes", "merge some of its axes"};
inline constexpr Limit given_extent{2'147'483'647, "{}", lower};
inline constexpr Limit tensor_bytes{int64_t{1} << 48, "{} bytes", "no machine can address that much: check the shapes"};
inline constexpr Limit input_elements{int64_t{1} << 60, "up to {} elements", lower};
inline constexpr Limit workspace_bytes{9'000'000'000'000'000'000, "at least {} bytes", lower};
inline constexpr Limit dimensions{10'000, "at least {} dimensions", simpler};
inline constexpr Limit parts{65'536, "{} parts", "slice it in a loop"};

// Graphs

inline constexpr Limit nodes{500'000, "at least {} nodes", smaller};
inline constexpr Limit imported_nodes{1'000'000, "at least {} nodes", smaller};
inline constexpr Limit imported_values{8'000'000, "at least {} operands and results", smaller};
inline constexpr Limit subgraph_nesting{100, "at least {} levels", damage};
inline constexpr Limit call_nesting{200, "at least {} levels", damage};
inline constexpr Limit fused_chain{1'000, "at least {} nodes", "fuse fewer of them"};

// Constants

inline constexpr Limit shape_elements{1 << 24, "{} elements", simpler};
inline constexpr Limit literal_steps{1 << 24, "{} steps", later};
inline constexpr Limit folded_bytes{int64_t{1} << 32, "at least {} bytes that no weight accounts for", later};
inline constexpr Limit folding_steps{int64_t{1} << 34, "at least {} steps that no weight accounts for", later};
inline constexpr Limit densified_bytes{int64_t{1} << 32, "{} bytes", "store it dense, as external data"};

// Formulas of dimensions

inline constexpr Limit formula_terms{16'384, "{} terms", simpler};
inline constexpr Limit formula_factors{256, "{} factors", simpler};
inline constexpr Limit formula_length{1 << 20, "{} characters", simpler};
inline constexpr Limit formula_nesting{500, "{} levels", simpler};
inline constexpr Limit written_terms{1'000, "{} terms", "write it multiplied out"};
inline constexpr Limit written_nesting{200, "at least {} levels", "write it with fewer levels"};

// Kernels

inline constexpr Limit block_nesting{500, "at least {} levels", "write it with fewer levels, or name a part with let"};
inline constexpr Limit kernel_statements{100'000, "at least {} statements", fewer};
inline constexpr Limit unrolled_copies{65'536, "{} copies", fewer};
inline constexpr Limit vector_lanes{1'024, "{} lanes", "use narrower vectors"};

// Files

inline constexpr Limit text_bytes{1 << 29, "at least {} bytes", "check that it is the right file"};
inline constexpr Limit manifest_bytes{1 << 22, "{} bytes", "check that it is the right file"};
inline constexpr Limit header_bytes{1 << 28, "at least {} bytes", damage};
inline constexpr Limit inflated_bytes{2'147'483'647, "{} bytes", "save it with numpy.savez, which does not compress"};
inline constexpr Limit data_nesting{100, "at least {} levels", damage};
inline constexpr Limit json_values{1 << 25, "at least {} values", damage};
inline constexpr Limit onnx_fields{1 << 24, "at least {} messages and strings", smaller};
inline constexpr Limit tflite_rank{16, "{} axes", damage};
inline constexpr Limit tflite_elements{1'000'000'000'000, "{} elements", damage};
inline constexpr Limit tflite_repeats{1 << 28, "at least {} bytes of copies", damage};
inline constexpr Limit gguf_keys{65'536, "{} keys", damage};
inline constexpr Limit gguf_elements{1 << 24, "at least {} elements", damage};
inline constexpr Limit gguf_tensors{1 << 20, "{} tensors", damage};

}  // namespace Limits
}  // namespace Mln
