// A recorded step, and how a transformation's arguments go into one and come back out.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "support/index.hpp"

namespace Mln {

/// Names a node of a graph, or a statement of one kernel.
using ElementId = uint32_t;

struct Element {
    ElementId id = 0;
    std::string type;

    bool operator==(const Element&) const = default;
};

/// A symbolic integer is recorded as its text.
using Parameter = std::variant<bool, int64_t, std::string, std::vector<int64_t>>;

struct Step {
    std::string type;
    std::vector<Element> subgraph;
    std::map<std::string, Parameter> parameters;

    bool operator==(const Step&) const = default;
};

/// One line, as in "LoopTiling(map #7; tile_size = 6)".
std::string text_of(const Step& step);

/// A transformation lists its fields here once, in `declare`. Writing and reading a step both derive from that list.
class Arguments {
public:
    void target(ElementId& field);
    /// The field is an Index, or one of Parameter's types.
    template <typename T>
    void parameter(std::string name, T& field);
    /// One that a step leaves out when it is 0.
    void optional(std::string name, int64_t& field);

    /// The fields as a step. Element types are left for the caller, who knows the IR.
    Step write(std::string_view type) const;
    /// Fills the fields. Throws Error for a missing, unknown or mistyped argument.
    void read(const Step& step) const;

private:
    std::vector<ElementId*> targets_;
    std::vector<std::string> optional_;
    std::map<std::string, std::variant<bool*, int64_t*, std::string*, std::vector<int64_t>*, Index*>> parameters_;
};

}  // namespace Mln
