// Runs a graph without compiling it: its lowering, by the evaluator.
#pragma once

#include <gmock/gmock.h>

#include "graph/graph.hpp"
#include "loop/evaluate.hpp"
#include "loop/host.hpp"

namespace Mln::Test {

using Extents = std::vector<int64_t>;
using Sizes = std::map<std::string, int64_t>;

struct Array {
    Extents shape;
    std::vector<double> values;
    DType dtype = DType::Float32;
};

Extents extents_of(const Shape& shape, const Sizes& sizes = {});

/// The same for the same seed. Floats are from -1 to 1, integers from 0 to 6. A weight's seed is its key.
Array random_array(const std::string& seed, const Extents& shape, DType dtype = DType::Float32);

/// Within `tolerance` of the largest finite value. NaNs and infinities must be in the same places.
testing::AssertionResult close(const Array& actual, const Array& expected, double tolerance = 1e-5);

Graph parse(std::string_view text);

class Interpreter {
public:
    explicit Interpreter(Graph graph);

    /// State is kept between calls. Throws Error for a failed check or a bad index.
    std::vector<Array> run(const std::vector<Array>& inputs, const Sizes& sizes = {}, size_t entrypoint = 0);

private:
    void run(const Host::Block& block);
    Elements constant_of(const Host::Buffer& buffer) const;

    Graph graph_;
    Program program_;
    Sizes sizes_;
    std::map<std::string, std::shared_ptr<Elements>> memory_;
};

}  // namespace Mln::Test
