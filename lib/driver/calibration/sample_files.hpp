// The calls that `[calibration]` describes, read from their files one at a time.
#pragma once

#include <future>

#include "artifact/metadata.hpp"
#include "driver/array_files.hpp"
#include "graph/graph.hpp"
#include "manifest/calibration.hpp"
#include "runtime/binding.hpp"

namespace Mln {

struct CalibrationCall {
    std::string entrypoint;
    std::span<const Runtime::Tensor> inputs;
    DimensionValues dimensions;
    bool resets_state = false;  ///< Before it runs.
};

class SampleFiles {
public:
    /// Finds the arrays, and reads none. Throws Error if some are missing.
    SampleFiles(const CalibrationPlan& plan, const Graph& graph);

    bool has_calls(const std::string& entrypoint) const;

    /// Calls go in rounds: the first of each entrypoint, then the second of each, and so on.
    /// Throws Error, which names the files, if a sample does not fit its entrypoint or `visit` throws Error.
    void for_each(const std::function<void(const CalibrationCall&)>& visit) const;

    /// An array for each input. Together they hold one sample, or a stack of them.
    struct Files {
        std::vector<ArrayFile> arrays;
        Location location;
    };

    struct Series {
        Metadata::Entrypoint entry;  ///< Only its name and inputs.
        std::vector<Files> files;
    };

    const std::vector<Series>& series() const { return series_; }

private:
    std::vector<Series> series_;
    std::vector<Dimension> dimensions_;
    bool resets_state_;
};

/// `get` gives the files, or throws what was wrong with them. Not every build that has samples comes to need them.
using ListedSamples = std::shared_future<SampleFiles>;

/// Lists them now, which notes them as the build's inputs. So the log, the key and the calibration have the same.
ListedSamples list_samples(const CalibrationPlan& plan, const Graph& graph);

}  // namespace Mln
