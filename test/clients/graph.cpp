// Small graphs for the clients' tests: one with two inputs and outputs, one with state, and one for each element type.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;
using Mln::DType;

class Graphs final : public Module {
public:
    Graphs() { states.insert("sum", {{}}); }

    std::vector<Specialization> specializations() const override {
        std::vector<Specialization> all{
            {.name = "forward",
             .inputs = {Tensor("table", DType::Float32, {"rows", 3}), Tensor("ids", DType::Int64, {"count"})}},
            {.name = "add", .inputs = {Tensor("amount", DType::Float32, {})}}};
        for (const DType dtype :
             {DType::Float16, DType::BFloat16, DType::Float64, DType::Int8, DType::Int16, DType::Int32, DType::Int64,
              DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64, DType::Bool})
            all.push_back({.name = "same_" + std::string(name_of(dtype)), .inputs = {Tensor("x", dtype, {"count"})}});
        return all;
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        if (inputs.size() == 2) {
            const Tensor rows = operations.insert<Functional::Gather>(inputs[0], inputs[1]);
            return {rows, operations.insert<Functional::Multiply>(rows, rows)};
        }
        if (inputs[0].dtype() != DType::Float32) return {inputs[0]};
        states.replace("sum", operations.insert<Functional::Add>(states.at("sum"), inputs[0]));
        return {states.at("sum")};
    }
};

PUBLISH(graph, Graphs{})
