#include "driver/verify/samples.hpp"

#include <algorithm>

#include "driver/array_files.hpp"
#include "driver/inputs.hpp"
#include "driver/npz.hpp"
#include "driver/verify/outcome.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using Runtime::Tensor;

void read_expected(const Metadata::Entrypoint& entry, const ArrayFiles& files, Sample& sample) {
    for (size_t i = 0; i < files.size(); ++i) {
        if (!files[i]) continue;
        sample.has_given_outputs = true;
        sample.expected.resize(files.size());
        sample.expected[i] = read_array(entry.outputs[i], *files[i]);
    }
}

bool holds_sample(const Path& folder) {
    return fs::exists(numbered_file(folder, "input", 0)) || fs::exists(numbered_file(folder, "output", 0));
}

Sample read_folder(const Metadata::Entrypoint& entry, const Path& folder) {
    ArrayFiles outputs(results_of(entry).size());
    // A file that nothing reads would pass unseen.
    for (const auto& [stem, count] : {std::pair("input", entry.inputs.size()), {"output", outputs.size()}})
        if (const Path extra = numbered_file(folder, stem, count); fs::exists(extra))
            fail("{} is one too many: the model's {}s number {}", extra.string(), stem, count);

    Sample sample{folder.string(), entry.name};
    for (const Metadata::Port& port : entry.inputs)
        sample.inputs.push_back(read_array(port, {numbered_file(folder, "input", sample.inputs.size())}));
    for (size_t i = 0; i < outputs.size(); ++i)
        if (fs::exists(numbered_file(folder, "output", i))) outputs[i] = ArrayFile{numbered_file(folder, "output", i)};
    read_expected(entry, outputs, sample);
    return sample;
}

Sample read_archive(const Metadata::Entrypoint& entry, const Path& npz) {
    Sample sample{npz.string(), entry.name};
    const std::vector<ArrayFile> inputs = ArrayFinder(entry.inputs, "input").all_in(npz);
    for (const ArrayFile& file : inputs) sample.inputs.push_back(read_array(entry.inputs[sample.inputs.size()], file));
    read_expected(entry, ArrayFinder(results_of(entry), "output").rest_in(npz, inputs), sample);
    return sample;
}

std::vector<Path> find_samples(const Path& place) {
    if (holds_sample(place) || is_npz(place)) return {place};
    if (!fs::is_directory(place)) return {};
    const std::vector<Path> folders = in_numbered_order(place, holds_sample);
    return folders.empty() ? in_numbered_order(place, is_npz) : folders;
}

void add(Difference& total, const Difference& more, const std::string& sample) {
    total.elements += more.elements;
    total.beyond += more.beyond;
    total.not_finite += more.not_finite;
    total.largest = std::max(total.largest, more.largest);
    if (total.example.empty() && !more.example.empty()) total.example = fmt::format("in {}, {}", sample, more.example);
}

/// A code may fall on either side of a step when the float that it comes from moves by a hair.
Tolerance tolerance_for(const Metadata::Port& port, Tolerance given) {
    if (!given.absolute && (!port.scales.empty() || !port.format.empty()) && !is_float(port.dtype)) given.absolute = 1;
    return given;
}

}  // namespace

Sample read_sample(const Metadata::Entrypoint& entry, std::span<const std::string> inputs,
                   std::span<const std::string> expected) {
    Sample sample{"the given sample", entry.name, read_inputs(entry, inputs)};
    read_expected(entry, ArrayFinder(results_of(entry), "output").assign(expected), sample);
    return sample;
}

std::vector<Sample> read_samples(const Metadata::Entrypoint& entry, const Path& place) {
    const std::vector<Path> paths = find_samples(place);
    if (paths.empty())
        throw Error(Diagnostic{"there are no samples in " + place.string(),
                               {},
                               {"a sample is a folder with input_0.npy, input_1.npy and so on, and perhaps "
                                "output_0.npy; or a .npz file"}});
    std::vector<Sample> samples;
    samples.reserve(paths.size());
    for (const Path& each : paths)
        samples.push_back(holds_sample(each) ? read_folder(entry, each) : read_archive(entry, each));
    return samples;
}

Agreement judge(const Trials& trials, const Loaded& build, std::span<const Sample> samples, const Criteria& criteria) {
    const Outcome outcome = run_apart(trials, build, samples);
    Agreement agreement{.refusal = outcome.failure};
    std::map<std::pair<std::string, size_t>, Agreement::Output> totals;
    for (size_t number = 0; number < outcome.outputs.size(); ++number) {
        const Sample& sample = samples[number];
        const std::vector<Tensor>& outputs = outcome.outputs[number];
        for (size_t i = 0; i < sample.expected.size(); ++i) {
            if (!sample.expected[i]) continue;
            const Metadata::Port& port = find_entrypoint(*build, sample.entrypoint).outputs[i];
            Agreement::Output& total =
                totals.try_emplace({sample.entrypoint, i}, Agreement::Output{sample.entrypoint, port.name})
                    .first->second;
            add(total.difference, compare(outputs[i], *sample.expected[i], tolerance_for(port, criteria.tolerance)),
                sample.name);
            if (i == 0) agreement.top1.add(compare_classes(outputs[i], *sample.expected[i]));
        }
    }

    const bool elements_count = !criteria.least_top1 || criteria.tolerance.absolute || criteria.tolerance.relative;
    agreement.passed = !agreement.refusal && agreement.top1.share() >= criteria.least_top1.value_or(0);
    for (const auto& [place, output] : totals) {
        agreement.outputs.push_back(output);
        agreement.passed &= !elements_count || output.difference.example.empty();
    }
    return agreement;
}

}  // namespace Mln
