// A folder in which a test works as a user does: with mlnc, a C compiler and files.
#pragma once

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/process.hpp"

namespace Mln::Test {

using Words = std::vector<std::string>;
using Shapes = std::map<std::string, std::vector<int64_t>>;

inline const Path digits = MLN_SOURCE_DIR "/manifests/digits";
inline const Shapes encoder_weights{{"tokens.weight", {7, 19}},
                                    {"norm.weight", {19}},
                                    {"norm.bias", {19}},
                                    {"head.weight", {37, 19}},
                                    {"head.bias", {37}}};

Words operator+(Words words, const Words& more);
ProcessResult mlnc(const Words& arguments);
/// Standard output. Throws if the command failed.
std::string output_of(const ProcessResult& result);
std::vector<float> floats_of(std::string_view bytes);
/// The files in a folder, each with the hash of its bytes.
std::map<std::string, std::string> contents_of(const Path& folder);

/// A weight's values depend only on its key, and F32, F16 and BF16 all hold them exactly.
std::string safetensors(const Shapes& shapes, const std::string& type = "F32");

class Project : public testing::Test {
protected:
    static constexpr int batch = 17;

    Project();

    /// Writes the encoder's manifest, with `more` at its end.
    void write_manifest(const std::string& more = "") const;
    /// Builds a package under the name net.
    ProcessResult try_build(const Path& package, const Words& flags = {}, const Path& output = "out") const;
    /// The same, and gives the folder of the outputs. Throws if that fails.
    Path build(const Path& package, const Words& flags = {}, const Path& output = "out") const;
    /// Writes the package's input as a .npy file, and beside that as bare bytes, whose path it gives.
    Path write_input(const Path& package) const;
    /// The bytes of the output that `mlnc run` gives for that input.
    std::string run(const Path& package, const Path& built) const;

    const TemporaryFolder temporary;
    const Path folder = temporary.path();
    const Path encoder = folder / "encoder";
};

}  // namespace Mln::Test
