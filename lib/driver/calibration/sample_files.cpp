#include "driver/calibration/sample_files.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "driver/arrays.hpp"
#include "driver/inputs.hpp"
#include "driver/npz.hpp"
#include "support/input_log.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using Runtime::Tensor;
using Files = SampleFiles::Files;
using Series = SampleFiles::Series;

[[noreturn]] void reject(const Location& location, std::string message, std::vector<std::string> notes = {}) {
    throw Error(
        Diagnostic{std::move(message), is_flag(location) ? std::nullopt : std::optional(location), std::move(notes)});
}

/// Throws Error for a name that none of the items has.
template <typename Named>
const Named& find_named(const std::vector<Named>& items, const Located<std::string>& name, std::string_view kind) {
    const auto found = std::ranges::find(items, name.value, &Named::name);
    if (found != items.end()) return *found;
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), &Named::name);
    std::vector<std::string> notes = suggest(name.value, names);
    if (!names.empty()) notes.push_back("it has " + join_as(names, quote));
    reject(name.location, fmt::format("the model has no {} {} to calibrate", kind, quote(name.value)), notes);
}

Metadata::Entrypoint signature_of(const Graph& graph, const Entrypoint& entrypoint) {
    Metadata::Entrypoint entry{entrypoint.name};
    for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input))
        if (const Node& node = graph.node(id); node.integer("state") == 0)
            entry.inputs.push_back({.name = node.name,
                                    .dtype = node.results[0].dtype,
                                    .shape = node.results[0].shape,
                                    .format = node.text("format")});
    return entry;
}

bool is_array_file(const Path& path) {
    return path.extension() == ".npy" && !fs::is_directory(path);
}

bool is_sample_folder(const Path& path) {
    return fs::exists(numbered_file(path, "input", 0));
}

/// The path itself if it is a file or `wanted`, and else what is wanted in it, or failing that its .npz files.
std::vector<Path> expand(const Located<Path>& given, bool (*wanted)(const Path&)) {
    const auto& [path, location] = given;
    if (!fs::exists(path)) reject(location, "there are no calibration samples at " + path.string());
    if (!fs::is_directory(path) || wanted(path)) return {path};
    note_listed(path);
    std::vector<Path> found = in_numbered_order(path, wanted);
    if (found.empty()) found = in_numbered_order(path, is_npz);
    if (found.empty())
        reject(location, fmt::format("the folder {} holds no calibration samples", path.string()),
               {"a sample is a .npy or .npz file, or a folder with input_0.npy, input_1.npy and so on"});
    return found;
}

Files files_of_sample(const Metadata::Entrypoint& entry, const Path& sample, const Location& location) {
    if (is_npz(sample) && !fs::is_directory(sample))
        return {ArrayFinder(entry.inputs, "input").all_in(sample), location};
    Files files{{}, location};
    if (!fs::is_directory(sample)) files.arrays.push_back({sample});
    while (fs::exists(numbered_file(sample, "input", files.arrays.size())))
        files.arrays.push_back({numbered_file(sample, "input", files.arrays.size())});
    if (files.arrays.size() == entry.inputs.size()) return files;
    std::vector<std::string> notes = describe_inputs(entry);
    notes.emplace_back("give each input its files by name, or make a sample a folder with input_0.npy and so on");
    reject(location,
           fmt::format("the calibration sample {} has {} input(s), but the model takes {}", sample.string(),
                       files.arrays.size(), entry.inputs.size()),
           notes);
}

std::vector<Files> files_by_sample(const Metadata::Entrypoint& entry, const CalibrationPlan::Calls& calls) {
    std::vector<Files> files;
    for (const Located<Path>& given : calls.samples)
        for (const Path& sample :
             expand(given, [](const Path& each) { return is_array_file(each) || is_sample_folder(each); }))
            files.push_back(files_of_sample(entry, sample, given.location));
    return files;
}

std::vector<Files> files_by_input(const Metadata::Entrypoint& entry, const CalibrationPlan::Calls& calls) {
    std::map<std::string, std::vector<Path>> paths;
    for (const CalibrationPlan::Input& input : calls.inputs)
        for (const Located<Path>& given : input.paths)
            std::ranges::move(expand(given, is_array_file),
                              std::back_inserter(paths[find_named(entry.inputs, input.name, "input").name]));

    const auto& [first, location] = calls.inputs.front().name;
    std::vector<Files> files(paths.at(first).size(), {{}, location});
    const ArrayFinder finder(entry.inputs, "input");
    for (size_t position = 0; position < entry.inputs.size(); ++position) {
        const Metadata::Port& port = entry.inputs[position];
        const std::vector<Path>& own = paths[port.name];
        if (own.size() != files.size())
            reject(location,
                   fmt::format("input {} has {} calibration file(s), but input {} has {}", quote(first), files.size(),
                               quote(port.name), own.size()),
                   {"each sample needs a file for every input"});
        for (size_t i = 0; i < own.size(); ++i) files[i].arrays.push_back(finder.one_in(own[i], position));
    }
    return files;
}

/// The shape of one sample, if the array stacks them: along an axis of its own, or along a first axis that must be 1.
std::optional<Extents> shape_in_stack(const Metadata::Port& port, Extents shape) {
    if (shape.size() == port.shape.size() + 1) return Extents(shape.begin() + 1, shape.end());
    if (shape.size() != port.shape.size() || shape.empty() || port.shape[0] != 1) return std::nullopt;
    shape[0] = 1;
    return shape;
}

void require_numbers(const Metadata::Port& port, const Tensor& input) {
    for (size_t i = 0, count = is_float(input.dtype()) ? element_count(input) : 0; i < count; ++i) {
        // A mask may hold -inf, which no product reads.
        if (std::isnan(input.dtype() == DType::Float32 ? input.values<float>()[i] : real_at(input, i)))
            fail("input {} holds NaN", quote(port.name));
    }
}

/// Goes through the samples of one entrypoint, with the arrays of only one set of files in memory.
class Cursor {
public:
    explicit Cursor(const Series& series) : series_(series) {}

    bool at_end() const { return taken_ == count_ && next_file_ == series_.files.size(); }

    std::vector<Tensor> next() {
        if (taken_ == count_) read(series_.files[next_file_++]);
        std::vector<Tensor> inputs;
        inputs.reserve(arrays_.size());
        for (const Tensor& array : arrays_) {
            const Metadata::Port& port = series_.entry.inputs[inputs.size()];
            Tensor& input =
                inputs.emplace_back(array.dtype(), shape_in_stack(port, array.shape()).value_or(array.shape()));
            const size_t bytes = input.bytes().size();
            std::ranges::copy(array.bytes().subspan(taken_ * bytes, bytes), input.bytes().begin());
        }
        ++taken_;
        return inputs;
    }

    /// Says which sample the error is about.
    [[noreturn]] void blame(const Error& error) const {
        const Files& files = series_.files[next_file_ - 1];
        std::vector<std::string> names;
        for (const ArrayFile& array : files.arrays)
            if (std::ranges::count(names, array.path.string()) == 0) names.push_back(array.path.string());
        const std::string paths = join(names);
        const std::string sample = count_ > 1 ? fmt::format("{} of {}", taken_, paths) : paths;
        const Diagnostic& cause = error.diagnostics().front();
        reject(files.location, fmt::format("in the calibration sample {}: {}", sample, cause.message), cause.notes);
    }

private:
    void read(const Files& files) {
        arrays_.clear();
        taken_ = count_ = 0;
        std::set<int64_t> counts;
        for (const Metadata::Port& port : series_.entry.inputs) {
            const Tensor& array = arrays_.emplace_back(read_array(port, files.arrays[arrays_.size()]));
            counts.insert(shape_in_stack(port, array.shape()) ? array.shape()[0] : 1);
        }
        if (counts.size() > 1) fail("the files stack {} and {} samples", *counts.begin(), *counts.rbegin());
        if (counts.contains(0) || std::ranges::all_of(arrays_, [](const Tensor& each) { return each.bytes().empty(); }))
            fail("it is empty");
        count_ = *counts.begin();
    }

    const Series& series_;
    size_t next_file_ = 0, taken_ = 0, count_ = 0;
    std::vector<Tensor> arrays_;
};

}  // namespace

SampleFiles::SampleFiles(const CalibrationPlan& plan, const Graph& graph)
    : dimensions_(graph.dimensions()), resets_state_(plan.resets_state) {
    std::erase_if(dimensions_, std::mem_fn(&Dimension::found));
    for (const CalibrationPlan::Calls& calls : plan.calls) {
        const auto& [name, location] = calls.entrypoint;
        const Entrypoint& entrypoint =
            name.empty() ? graph.entrypoints().front()
                         : find_named(graph.entrypoints(), {make_identifier(name), location}, "entrypoint");
        const Metadata::Entrypoint entry = signature_of(graph, entrypoint);
        series_.push_back({entry, calls.inputs.empty() ? files_by_sample(entry, calls) : files_by_input(entry, calls)});
        for (const Files& files : series_.back().files)
            for (const ArrayFile& array : files.arrays) note_read(array.path);
    }
}

bool SampleFiles::has_calls(const std::string& entrypoint) const {
    return std::ranges::any_of(series_, [&](const Series& series) { return series.entry.name == entrypoint; });
}

void SampleFiles::for_each(const std::function<void(const CalibrationCall&)>& visit) const {
    std::vector<Cursor> cursors(series_.begin(), series_.end());
    while (!std::ranges::all_of(cursors, &Cursor::at_end)) {
        bool resets = resets_state_;
        for (size_t i = 0; i < cursors.size(); ++i) {
            if (cursors[i].at_end()) continue;
            const Metadata::Entrypoint& entry = series_[i].entry;
            try {
                const std::vector<Tensor> inputs = cursors[i].next();
                check_inputs(entry, views_of(inputs));
                const DimensionValues dimensions = bind_dimensions(dimensions_, entry, views_of(inputs));
                for (size_t input = 0; input < inputs.size(); ++input)
                    require_numbers(entry.inputs[input], inputs[input]);
                visit({entry.name, inputs, dimensions, std::exchange(resets, false)});
            } catch (const Error& error) {
                cursors[i].blame(error);
            }
        }
    }
}

ListedSamples list_samples(const CalibrationPlan& plan, const Graph& graph) {
    std::promise<SampleFiles> samples;
    try {
        samples.set_value(SampleFiles(plan, graph));
    } catch (const Error&) {
        samples.set_exception(std::current_exception());
    }
    return samples.get_future();
}

}  // namespace Mln
