// Recorder, Registry and Replayer, on an IR that is only a list of numbers.
#include "support/error_of.hpp"
#include "support/lexer.hpp"
#include "transform/record.hpp"
#include "transform/registry.hpp"

namespace Mln {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Cells {
    std::vector<int64_t> values;
};

std::optional<std::string> element_type(const Cells& cells, ElementId id) {
    if (id >= cells.values.size()) return std::nullopt;
    return cells.values[id] == 0 ? "zero" : "number";
}

/// Moves `amount` from a cell into a new one.
struct Split {
    static constexpr std::string_view name = "Split";
    ElementId cell;
    int64_t amount;

    void declare(Arguments& arguments) {
        arguments.target(cell);
        arguments.parameter("amount", amount);
    }
    Refusal check(const Cells& cells) const {
        if (cells.values[cell] < amount) return refuse("cell {} holds only {}", cell, cells.values[cell]);
        return accepted;
    }
    ElementId apply(Cells& cells) const {
        cells.values[cell] -= amount;
        cells.values.push_back(amount);
        return cells.values.size() - 1;
    }
};

/// Has an argument of every kind.
struct Swap {
    static constexpr std::string_view name = "Swap";
    ElementId first, second;
    bool flag;
    std::string label;
    std::vector<int64_t> sizes;
    Index extent;

    void declare(Arguments& arguments) {
        arguments.target(first);
        arguments.target(second);
        arguments.parameter("flag", flag);
        arguments.parameter("label", label);
        arguments.parameter("sizes", sizes);
        arguments.parameter("extent", extent);
    }
    Refusal check(const Cells&) const { return accepted; }
    void apply(Cells& cells) const { std::swap(cells.values[first], cells.values[second]); }
};

/// Wrong on purpose: each reading changes what it writes.
struct Drift {
    static constexpr std::string_view name = "Drift";
    static inline int64_t readings = 0;
    int64_t stamp = 0;

    void declare(Arguments& arguments) {
        stamp = ++readings;
        arguments.parameter("stamp", stamp);
    }
    Refusal check(const Cells&) const { return accepted; }
    void apply(Cells&) const {}
};

const Swap swap{0, 1, true, "a \"b\"", {2, -3}, parse_index("2 * n + 1")};
const Step split{"Split", {{0, "number"}}, {{"amount", int64_t{3}}}};

class Transform : public testing::Test {
protected:
    void replay(const std::vector<Step>& steps) { Replayer(registry).replay(recorder, steps, "the cells"); }
    std::string fault_of(const Step& step) {
        return message_of([&] { replay({step}); });
    }

    const Registry<Cells> registry = Registry<Cells>::of<Split, Swap, Drift>();
    Recorder<Cells> recorder{{{5, 0}}};
};

TEST_F(Transform, RecordsTargetsAsTheyWereBeforeTheStep) {
    EXPECT_EQ(recorder.apply(Split{0, 5}), 2U);
    EXPECT_THAT(recorder.ir().values, ElementsAre(0, 0, 5));
    EXPECT_EQ(text_of(recorder.steps().at(0)), "Split(number #0; amount = 5)");
}

TEST_F(Transform, RefusalChangesAndRecordsNothing) {
    EXPECT_EQ(recorder.try_apply(Split{0, 6}), "cell 0 holds only 5");
    EXPECT_EQ(recorder.try_apply(Split{9, 1}), "there is no element #9");
    EXPECT_THROW(recorder.apply(Split{0, 6}), std::logic_error);
    EXPECT_THAT(recorder.ir().values, ElementsAre(5, 0));
    EXPECT_TRUE(recorder.steps().empty());
}

TEST_F(Transform, ObserverSeesEachStepWithItsResult) {
    std::vector<std::string> seen;
    recorder.observe(
        [&](const Step& step, const Cells& cells) { seen.push_back(step.type + std::to_string(cells.values[0])); });
    recorder.apply(Split{0, 1});
    recorder.apply(swap);
    EXPECT_THAT(seen, ElementsAre("Split4", "Swap0"));
}

TEST_F(Transform, ReplayThroughJsonGivesTheSameIrAndSteps) {
    Recorder<Cells> original(recorder.ir());
    original.apply(Split{original.apply(Split{0, 3}), 1});
    original.apply(swap);
    replay(parse_steps(to_json(original.steps()), "steps.json"));
    EXPECT_THAT(recorder.ir().values, ElementsAre(0, 2, 2, 1));
    EXPECT_EQ(to_json(recorder.steps()), to_json(original.steps()));
    EXPECT_EQ(text_of(recorder.steps().back()),
              R"(Swap(number #0, zero #1; extent = "2 * n + 1", flag = true, label = "a \"b\"", sizes = [2, -3]))");
}

TEST_F(Transform, ReplayStopsAtTheStepThatDoesNotApply) {
    EXPECT_EQ(message_of([&] { replay({split, split, split}); }),
              "error: step 2 of the cells, Split(number #0; amount = 3), does not apply: cell 0 holds only 2");
    EXPECT_THAT(recorder.ir().values, ElementsAre(2, 0, 3));
}

TEST_F(Transform, ReplayChecksNameTargetsAndParameters) {
    const auto& [type, subgraph, parameters] = split;
    EXPECT_THAT(fault_of({"Spilt", subgraph, parameters}), HasSubstr("did you mean \"Split\"?"));
    EXPECT_THAT(fault_of({type, {}, parameters}), HasSubstr("takes 1 element(s) in its subgraph, not 0"));
    EXPECT_THAT(fault_of({type, {{7, "number"}}, parameters}), HasSubstr("there is no element #7"));
    EXPECT_THAT(fault_of({type, {{1, "number"}}, parameters}), HasSubstr("has the type zero, not number"));
    EXPECT_THAT(fault_of({type, subgraph, {}}), HasSubstr("needs the parameter \"amount\""));
    EXPECT_THAT(fault_of({type, subgraph, {{"amuont", int64_t{1}}}}), HasSubstr("did you mean \"amount\"?"));
    EXPECT_THAT(fault_of({type, subgraph, {{"amount", true}}}), HasSubstr("has the wrong type"));
    EXPECT_TRUE(recorder.steps().empty());
}

TEST_F(Transform, SymbolicParameterIsAnIntegerOrAnExpression) {
    Step step = recorder.describe(swap);
    step.parameters["extent"] = std::string("2 *");
    EXPECT_THAT(fault_of(step), HasSubstr("expected a name"));
    step.parameters["extent"] = int64_t{4};
    replay({step});
    EXPECT_EQ(std::get<std::string>(recorder.steps().at(0).parameters.at("extent")), "4");
}

TEST_F(Transform, RoundTripFindsATransformationThatMisreadsItself) {
    EXPECT_EQ(check_round_trip(registry, recorder, recorder.describe(swap)), accepted);
    EXPECT_THAT(fault_of(recorder.describe(Drift{})), HasSubstr("is written back as"));
}

TEST_F(Transform, RegistryListsNames) {
    EXPECT_THAT(registry.names(), ElementsAre("Drift", "Split", "Swap"));
}

}  // namespace
}  // namespace Mln
