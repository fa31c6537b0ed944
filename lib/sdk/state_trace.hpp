// What one entrypoint has done to the states so far.
#pragma once

#include <mln/sdk/state.hpp>

#include <map>

namespace Mln::Sdk {

class Tracer;

/// A state enters the graph when it is first used, under its path, and leaves it at the end if it was written.
class StateTrace {
public:
    explicit StateTrace(Tracer& tracer) : tracer_(tracer) {}

    Tensor read(const std::string& path, const StateRegistry::State& state);
    /// The state must have been read.
    void write(const std::string& path, const Tensor& value) { written_.insert_or_assign(path, value); }
    bool is_written(const std::string& path) const { return written_.contains(path); }
    void finish() const;

private:
    Tracer& tracer_;
    std::map<std::string, Tensor> inputs_, written_;
};

}  // namespace Mln::Sdk
