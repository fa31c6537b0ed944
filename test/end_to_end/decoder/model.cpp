// Two layers of attention over caches, and a running sum. A row of `table` holds a token's queries, key and value for
// each head, so the model needs no weights, and the table's dimensions give it its sizes.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Decoder final : public Module {
public:
    Decoder() {
        modules.insert<Nn::Position>("position", "capacity");
        for (const char* layer : {"first", "second"})
            modules.insert<Nn::KvCache>(layer, {.heads = "heads", .head_size = "size", .capacity = "capacity"});
        states.insert("sum", {{"heads", "size"}});
    }

    std::vector<Specialization> specializations() const override {
        const Tensor table("table", Mln::DType::Float32, {"capacity", Extent("group") + 2, "heads", "size"});
        return {{.name = "prefill", .inputs = {Tensor("ids", Mln::DType::Int64, {"tokens"}), table}},
                {.name = "decode", .inputs = {Tensor("ids", Mln::DType::Int64, {1}), table}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Nn::Span span = modules.forward<Nn::Position>("position", inputs[0].extent(0));
        const Tensor rows = operations.insert<Functional::Gather>(inputs[1], inputs[0]);
        const Extent group = rows.extent(1) - 2;
        const Tensor query = part(rows, 0, group), key = part(rows, group, 1), value = part(rows, group + 1, 1);
        const Tensor hidden = modules.forward<Nn::KvCache>("first", query, key, value, span);
        const Tensor mixed = modules.forward<Nn::KvCache>("second", hidden, value, key, span);
        const Tensor added = operations.insert<Functional::Sum>(value, {.axes = {1}});
        states.replace("sum", operations.insert<Functional::Add>(states.at("sum"), added));
        return {mixed, states.at("sum")};
    }

private:
    /// As [heads * count, tokens, size].
    Tensor part(const Tensor& rows, const Extent& first, const Extent& count) {
        const Tensor cut = operations.insert<Functional::Slice>(rows, 1, first, count);
        return operations.insert<Functional::Reshape>(operations.insert<Functional::Permute>(cut, {2, 1, 0, 3}),
                                                      {rows.extent(2) * count, rows.extent(0), rows.extent(3)});
    }
};

PUBLISH(graph, Decoder{})
