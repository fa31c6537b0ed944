// The record of a build, and its JSON form.
#pragma once

#include "transform/step.hpp"

namespace Mln {

struct KernelRecord {
    std::string hash;  ///< Of the kernel's structure before its first step. This is what replay matches.
    std::string name;  ///< For the reader only.
    std::vector<Step> steps;
    std::string cpu;  ///< The variant that takes these steps. Empty means all.
    /// How many times faster than the strategy's these steps were measured to be, or 0 if they were not measured.
    double speedup = 0;

    bool operator==(const KernelRecord&) const = default;
};

struct Record {
    /// Format 2 adds `cuda`, 3 a kernel's `cpu`, and 4 its `speedup`. A record is written in the first that can say it.
    static constexpr int format_version = 4;

    std::string triple;
    std::vector<std::string> cpus;  ///< Oldest first.
    std::string graph_hash;         ///< Of the graph's structure before its first step, not of weight values.
    std::vector<Step> graph_steps;
    std::vector<KernelRecord> kernels;
    std::string cuda;  ///< The architecture, as in "sm_80", if the policy asks for a GPU.

    bool operator==(const Record&) const = default;
};

/// The record of a build for only that one of its CPUs, with the same steps.
Record record_for(Record record, const std::string& cpu);

/// One step to a line, so that records diff well.
std::string to_json(const Record& record);
std::string to_json(std::span<const Step> steps);

/// These throw Error, naming `file` and the place in it, for whatever the schema does not allow.
Record parse_record(std::string_view json, const std::string& file);
/// Reads an array of steps.
std::vector<Step> parse_steps(std::string_view json, const std::string& file);

/// The JSON Schema (2020-12) of a record. A step is its definition "step".
std::string_view record_schema();

}  // namespace Mln
