// Tuned files: records that are read only for their kernels' steps. Any build's record is one.
#pragma once

#include "support/files.hpp"
#include "transform/record.hpp"

namespace Mln {

/// As in "x86-64-v3,x86-64-v4 on x86_64-unknown-linux-gnu with sm_80".
std::string target_text(const Record& record);

/// The form in which tuned steps are looked up and written: no graph steps, and one entry for each CPU and hash,
/// sorted. An entry names its CPU only if the target has several.
Record as_tuned(const Record& record);

/// The entry for that kernel on that CPU, or null. `tuned` is as `as_tuned` gives it.
const KernelRecord* find_tuned(const Record& tuned, const std::string& hash, const std::string& cpu);

/// `tuned` with these entries added, in place of any for the same kernel and CPU.
Record with_entries(Record tuned, std::span<const KernelRecord> entries);

/// Throws Error.
Record read_tuned(const Path& file);
/// The file is replaced whole or not at all. Its folder is made if need be.
void write_tuned(const Path& file, const Record& tuned);

/// Every kernel of every file. Of two entries for one kernel, that with the greater speedup stays. The order of the
/// files makes no difference. Throws Error if there are none, or if their targets differ.
Record merge_tuned(std::span<const Path> files);

}  // namespace Mln
