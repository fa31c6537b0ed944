// all-MiniLM-L6-v2: a BERT encoder, and the pooling that makes one vector of a sentence.
// The module names are those of transformers' BertModel, so that its checkpoint loads as it is.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

constexpr int vocabulary = 30522;
constexpr int positions = 512;
constexpr int token_types = 2;
constexpr int layers = 6;
constexpr int heads = 12;
constexpr int hidden_size = 384;
constexpr int intermediate_size = 1536;
constexpr double epsilon = 1e-12;

class Embeddings final : public Module {
public:
    Embeddings() {
        modules.insert<Nn::Embedding>("word_embeddings", vocabulary, hidden_size);
        modules.insert<Nn::Embedding>("token_type_embeddings", token_types, hidden_size);
        parameters.insert("position_embeddings.weight", Weight{{}, {positions, hidden_size}});
        modules.insert<Nn::LayerNorm>("LayerNorm", hidden_size, epsilon);
    }

    Tensor forward(const Tensor& ids, const Tensor& type_ids) {
        const Tensor words = modules.forward<Nn::Embedding>("word_embeddings", ids);
        const Tensor types = modules.forward<Nn::Embedding>("token_type_embeddings", type_ids);
        const Tensor table = parameters.at("position_embeddings.weight");
        const Tensor places = operations.insert<Functional::Slice>(table, 0, 0, ids.extent(1));
        const Tensor sum = operations.insert<Functional::Add>(operations.insert<Functional::Add>(words, types), places);
        return modules.forward<Nn::LayerNorm>("LayerNorm", sum);
    }
};

class SelfAttention final : public Module {
public:
    SelfAttention() {
        for (const char* child : {"query", "key", "value"}) modules.insert<Nn::Linear>(child, hidden_size, hidden_size);
    }

    Tensor forward(const Tensor& hidden, const Tensor& mask) {
        const Tensor query = project("query", hidden), key = project("key", hidden), value = project("value", hidden);
        const Tensor attended = operations.insert<Functional::Attention>(query, key, value, mask);
        const Tensor by_token = operations.insert<Functional::Transpose>(attended, 1, 2);
        return operations.insert<Functional::Reshape>(by_token, hidden.shape());
    }

private:
    /// Gives [batch, heads, sequence, hidden_size / heads].
    Tensor project(const char* child, const Tensor& hidden) {
        Tensor x = modules.forward<Nn::Linear>(child, hidden);
        x = operations.insert<Functional::Reshape>(x, {x.extent(0), x.extent(1), heads, hidden_size / heads});
        return operations.insert<Functional::Transpose>(x, 1, 2);
    }
};

/// Ends each half of a layer: projects, adds the half's input, and normalises.
class Output final : public Module {
public:
    explicit Output(int input_size) {
        modules.insert<Nn::Linear>("dense", input_size, hidden_size);
        modules.insert<Nn::LayerNorm>("LayerNorm", hidden_size, epsilon);
    }

    Tensor forward(const Tensor& input, const Tensor& residual) {
        const Tensor projected = modules.forward<Nn::Linear>("dense", input);
        return modules.forward<Nn::LayerNorm>("LayerNorm", operations.insert<Functional::Add>(projected, residual));
    }
};

class Layer final : public Module {
public:
    Layer() {
        modules.insert<SelfAttention>("attention.self");
        modules.insert<Output>("attention.output", hidden_size);
        modules.insert<Nn::Linear>("intermediate.dense", hidden_size, intermediate_size);
        modules.insert<Output>("output", intermediate_size);
    }

    Tensor forward(const Tensor& input, const Tensor& mask) {
        const Tensor attended = modules.forward<SelfAttention>("attention.self", input, mask);
        const Tensor hidden = modules.forward<Output>("attention.output", attended, input);
        const Tensor wide = modules.forward<Nn::Linear>("intermediate.dense", hidden);
        return modules.forward<Output>("output", operations.insert<Functional::GELU>(wide), hidden);
    }
};

/// The mean of the tokens that are not padding, scaled to length 1.
class Pooling final : public Module {
public:
    Tensor forward(const Tensor& hidden, const Tensor& present) {
        const Tensor weights = operations.insert<Functional::Reshape>(present, {hidden.extent(0), hidden.extent(1), 1});
        const Tensor weighted = operations.insert<Functional::Multiply>(hidden, weights);
        const Tensor total = operations.insert<Functional::Sum>(weighted, {.axes = {1}});
        const Tensor count = operations.insert<Functional::Sum>(weights, {.axes = {1}});
        const Tensor divisor = operations.insert<Functional::Maximum>(count, 1e-9);
        return operations.insert<Functional::L2Normalize>(operations.insert<Functional::Divide>(total, divisor));
    }
};

class MiniLM final : public Module {
public:
    MiniLM() {
        modules.insert<Embeddings>("embeddings");
        for (int i = 0; i < layers; ++i) modules.insert<Layer>(layer_name(i));
        modules.insert<Pooling>("pooling");
    }

    std::vector<Specialization> specializations() const override {
        const Tensor tokens(Mln::DType::Int64, {"batch", "sequence"});
        return {
            {.inputs = {tokens.named("input_ids"), tokens.named("attention_mask"), tokens.named("token_type_ids")}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Tensor present = operations.insert<Functional::Cast>(inputs[1], Mln::DType::Float32);
        const Tensor mask = additive_mask(present);
        Tensor hidden = modules.forward<Embeddings>("embeddings", inputs[0], inputs[2]);
        for (int i = 0; i < layers; ++i) hidden = modules.forward<Layer>(layer_name(i), hidden, mask);
        const Tensor sentence = modules.forward<Pooling>("pooling", hidden, present);
        return {hidden.named("last_hidden_state"), sentence.named("sentence_embedding")};
    }

private:
    static std::string layer_name(int i) { return "encoder.layer." + std::to_string(i); }

    /// [batch, 1, 1, sequence]: 0 for a token, and for padding a score so low that softmax gives it no weight.
    Tensor additive_mask(const Tensor& present) {
        const Tensor padding = operations.insert<Functional::Subtract>(1, present);
        const Tensor scores = operations.insert<Functional::Multiply>(padding, -1e9);
        return operations.insert<Functional::Reshape>(scores, {present.extent(0), 1, 1, present.extent(1)});
    }
};

PUBLISH(graph, MiniLM{})
