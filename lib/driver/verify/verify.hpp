// `mlnc verify`: tries a build against the plain build or against given outputs, and finds the cause of a mismatch.
#pragma once

#include "driver/build.hpp"
#include "driver/verify/diagnosis.hpp"
#include "driver/verify/module_errors.hpp"

namespace Mln {

/// With neither `inputs`, `expected` nor `samples`, the samples are seeded.
struct VerifyOptions {
    std::vector<std::string> inputs, expected;  ///< [NAME=]FILE.
    std::optional<Path> samples;
    int count = 3;
    uint32_t seed = 0;
    std::string entrypoint;  ///< Empty means the first, or all for seeded samples.
    Criteria criteria;
    bool skip_diagnosis = false;
    size_t threads = 0;  ///< 0 means every CPU that the process may use.
    bool skip_modules = false;

    bool are_seeded() const { return !samples && inputs.empty() && expected.empty(); }
};

struct Verdict {
    std::string reference;  ///< What the build was compared with, in words.
    std::vector<std::string> samples;
    Criteria criteria;
    Agreement agreement;
    bool plain_build_fails = false;  ///< It misses the given outputs too, so no step is to blame.
    std::optional<Diagnosis> diagnosis;
    std::optional<Precision> precision;  ///< If the policy loses any, and the build runs.
    /// Of a build for several CPUs: the variants that ran, up to the first that failed, and those that this machine
    /// cannot run. The rest of the verdict is about the last that ran.
    std::vector<std::string> cpus, skipped_cpus;
};

/// `compilation` is what the pipeline made of the model. Throws Error if the samples are at fault.
Verdict verify_compilation(const Model& model, const PipelineOptions& pipeline, const Compilation& compilation,
                           const VerifyOptions& options);

/// Writes the build's files only if it passes, and `build` names a folder for them.
Verdict verify_build(const BuildOptions& build, const VerifyOptions& options);

}  // namespace Mln
