// A package that holds the examples of the SDK's reference. $MISTAKE picks a shape error, so that it is compiled once.
// clang-format off
#include <mln/sdk/functional/add.hpp>
#include <mln/sdk/module.hpp>

class Residual final : public Mln::Sdk::Module {
    public:
        Mln::Sdk::Tensor forward(
            const Mln::Sdk::Tensor& hidden,
            const Mln::Sdk::Tensor& residual) {
            return operations.insert<Mln::Sdk::Functional::Add>(hidden, residual);  // in a module
        }
};

#include <mln/sdk/codec.hpp>

class MyCodec final : public Mln::Sdk::Codec {
    public:
        Mln::Sdk::Tensor decode(
            Mln::Sdk::Operations& operations,
            const Mln::Sdk::Weight& weight,
            Mln::DType dtype) override;
};
// clang-format on

#include <mln/sdk/dag.hpp>
#include <mln/sdk/sdk.hpp>

#include <cstdlib>

using namespace Mln::Sdk;

static_assert(!std::is_abstract_v<MyCodec>);

struct Attention final : Module {
    explicit Attention(int size) { modules.insert<Nn::Linear>("query", size, size); }
    Tensor forward(const Tensor& hidden) {
        const Tensor query = modules.forward<Nn::Linear>("query", hidden);  // through modules
        return operations.insert<Functional::Attention>(query, hidden, hidden, {.causal = true});
    }
};

struct Mlp final : Module {
    explicit Mlp(int size) {
        const int output = size, input = size;
        parameters.insert("weight", Mln::Sdk::Weight{{}, {output, input}});
    }
    Tensor forward(const Tensor& hidden) {
        auto weight = parameters.at("weight");
        return operations.insert<Functional::Linear>(hidden, weight);
    }
};

constexpr int hidden_size = 256;

struct Block final : Module {
    Block() {
        modules.insert<Attention>("attention", hidden_size);
        modules.insert<Mlp>("mlp", hidden_size);
    }
    Tensor forward(const Tensor& hidden) {
        auto attended = modules.forward<Attention>("attention", hidden);  // the attention
        auto output = modules.forward<Mlp>("mlp", attended);
        return output;
    }
};

void mismatched(Dag::DagBuilder& g) {
    const Dag::GraphValue x = g.input("x", {{2, 3}});
    g.matmul(x, x);  // in a program
}

// Made before main, as a program often is.
const Dag::GraphProgram global = Dag::dag([](Dag::DagBuilder& g) {
    const Dag::GraphValue x = g.input("x", {{2, 3}});
    const char* mistake = std::getenv("MISTAKE");
    if (mistake && std::string(mistake) == "global") g.matmul(x, x);  // in a global
});

struct Model final : Module {
    Block& block = modules.insert<Block>("layers.0");
    Residual& residual = modules.insert<Residual>("residual");
    Nn::ReLU& relu = modules.insert<Nn::ReLU>("relu");

    std::vector<Specialization> specializations() const override {
        return {{.name = "short", .inputs = {Tensor("x", Mln::DType::Float32, {16, hidden_size})}},
                {.name = "any", .inputs = {Tensor("x", Mln::DType::Float32, {"n", hidden_size})}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        if (const char* mistake = std::getenv("MISTAKE")) make(mistake, inputs[0]);
        const Tensor output = block.forward(inputs[0]);
        return {specialization() == "short" ? output : residual.forward(output, inputs[0])};
    }

    void make(const std::string& mistake, const Tensor& x) {
        const Tensor narrow = operations.insert<Functional::Slice>(x, 1, 0, 3);
        const Tensor flags = operations.insert<Functional::Less>(x, 0);
        if (mistake == "braces") operations.insert<Functional::Reshape>(x, {7, 7});    // with braces
        if (mistake == "list") operations.insert<Functional::Concat>({x, narrow}, 0);  // with a list
        if (mistake == "operation") modules.forward<Residual>("residual", x, narrow);  // the residual
        if (mistake == "direct") relu.forward(flags);                                  // called directly
        if (mistake == "state") states.insert("last", {{3}});
        if (mistake == "state") states.replace("last", x);  // of a state
        if (mistake == "nested") block.forward(narrow);
        if (mistake == "program") Dag::dag(mismatched);
    }
};

PUBLISH(graph, Model{})
