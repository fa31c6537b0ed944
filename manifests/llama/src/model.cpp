// A decoder of the Llama family. The module names are those of transformers, whatever the checkpoint calls its tensors.
#include <mln/sdk/sdk.hpp>

#include "architecture.hpp"

using namespace Mln::Sdk;
using Mln::DType;

/// Where a call's tokens stand, and the angles of those positions as [tokens, 1, pairs].
struct Place {
    Nn::Span span;
    Tensor cosines, sines;
};

class Rotary final : public Module {
public:
    explicit Rotary(const Architecture& model) : frequencies_(model.frequencies), pairs_(model.head_size / 2) {
        if (!model.frequency_divisors.empty())
            parameters.insert("divisors", Weight{model.frequency_divisors, {pairs_}});
    }

    /// The angles are in f64. In f32, they would be off by up to a hundredth of a radian at position 100,000.
    Place forward(const Nn::Span& span) {
        Tensor radians = operations.insert<Functional::Constant>(frequencies_.radians, Shape{pairs_});
        if (parameters.contains("divisors"))
            radians = operations.insert<Functional::Divide>(radians, widen(parameters.at("divisors")));
        Tensor positions = widen(operations.insert<Functional::Range>(span.start, span.end()));
        positions = operations.insert<Functional::Reshape>(positions, {span.count, 1, 1});
        const Tensor angles = operations.insert<Functional::Multiply>(positions, radians);
        return {span, table<Functional::Cos>(angles), table<Functional::Sin>(angles)};
    }

private:
    Tensor widen(const Tensor& x) { return operations.insert<Functional::Cast>(x, DType::Float64); }

    template <typename Function>
    Tensor table(const Tensor& angles) {
        const Tensor values = operations.insert<Function>(angles);
        const Tensor scaled = operations.insert<Functional::Multiply>(values, frequencies_.magnitude);
        return operations.insert<Functional::Cast>(scaled, DType::Float32);
    }

    Frequencies frequencies_;
    int64_t pairs_;
};

class SelfAttention final : public Module {
public:
    explicit SelfAttention(const Architecture& model) : head_size_(model.head_size), interleaved_(model.interleaved) {
        const int64_t width = model.heads * head_size_, key_width = model.key_heads * head_size_;
        modules.insert<Nn::Linear>("q_proj", {model.hidden, width, model.query_key_value_bias});
        modules.insert<Nn::Linear>("k_proj", {model.hidden, key_width, model.query_key_value_bias});
        modules.insert<Nn::Linear>("v_proj", {model.hidden, key_width, model.query_key_value_bias});
        if (model.query_key_norm)
            for (const char* norm : {"q_norm", "k_norm"}) modules.insert<Nn::RMSNorm>(norm, head_size_, model.epsilon);
        modules.insert<Nn::KvCache>("cache", {.heads = model.key_heads, .head_size = head_size_, .capacity = context});
        modules.insert<Nn::Linear>("o_proj", {width, model.hidden, model.attention_output_bias});
    }

    Tensor forward(const Tensor& hidden, const Place& place) {
        const Tensor query = transpose(rotate("q_norm", project("q_proj", hidden), place));
        const Tensor key = transpose(rotate("k_norm", project("k_proj", hidden), place));
        const Tensor value = transpose(project("v_proj", hidden));
        const Tensor mixed = transpose(modules.forward<Nn::KvCache>("cache", query, key, value, place.span));
        const Shape rows{mixed.extent(0), mixed.extent(1) * head_size_};
        return modules.forward<Nn::Linear>("o_proj", operations.insert<Functional::Reshape>(mixed, rows));
    }

private:
    /// Gives [tokens, heads, head_size].
    Tensor project(const char* projection, const Tensor& hidden) {
        const Tensor x = modules.forward<Nn::Linear>(projection, hidden);
        return operations.insert<Functional::Reshape>(x, {x.extent(0), x.extent(1) / head_size_, head_size_});
    }

    Tensor rotate(const char* norm, Tensor x, const Place& place) {
        if (modules.contains(norm)) x = modules.forward<Nn::RMSNorm>(norm, x);
        return operations.insert<Functional::RoPE>(x, place.cosines, place.sines, {.interleaved = interleaved_});
    }

    /// The cache has heads before tokens.
    Tensor transpose(const Tensor& x) { return operations.insert<Functional::Transpose>(x, 0, 1); }

    int64_t head_size_;
    bool interleaved_;
};

class Mlp final : public Module {
public:
    explicit Mlp(const Architecture& model) {
        modules.insert<Nn::Linear>("gate_proj", {model.hidden, model.intermediate, model.mlp_bias});
        modules.insert<Nn::Linear>("up_proj", {model.hidden, model.intermediate, model.mlp_bias});
        modules.insert<Nn::Linear>("down_proj", {model.intermediate, model.hidden, model.mlp_bias});
    }

    Tensor forward(const Tensor& hidden) {
        const Tensor gate = operations.insert<Functional::SiLU>(modules.forward<Nn::Linear>("gate_proj", hidden));
        const Tensor up = modules.forward<Nn::Linear>("up_proj", hidden);
        return modules.forward<Nn::Linear>("down_proj", operations.insert<Functional::Multiply>(gate, up));
    }
};

class Layer final : public Module {
public:
    Layer(const Architecture& model, int64_t index) : is_last_(index == model.layers - 1) {
        modules.insert<Nn::RMSNorm>("input_layernorm", model.hidden, model.epsilon);
        modules.insert<SelfAttention>("self_attn", model);
        modules.insert<Nn::RMSNorm>("post_attention_layernorm", model.hidden, model.epsilon);
        modules.insert<Mlp>("mlp", model);
    }

    Tensor forward(Tensor hidden, const Place& place) {
        Tensor x = modules.forward<Nn::RMSNorm>("input_layernorm", hidden);
        hidden = operations.insert<Functional::Add>(hidden, modules.forward<SelfAttention>("self_attn", x, place));
        // Once the last cache has their keys and values, only the last token matters.
        if (is_last_) hidden = operations.insert<Functional::Slice>(hidden, 0, -1, 1);
        x = modules.forward<Nn::RMSNorm>("post_attention_layernorm", hidden);
        return operations.insert<Functional::Add>(hidden, modules.forward<Mlp>("mlp", x));
    }

private:
    bool is_last_;
};

/// Scores the vocabulary, by a table of its own or by that of the embeddings.
class Head final : public Module {
public:
    explicit Head(const Architecture& model) {
        if (!model.tied) parameters.insert("weight", Weight{{}, {model.vocabulary, model.hidden}});
    }

    Tensor forward(const Tensor& hidden, const Module& embeddings) {
        const Module& owner = parameters.contains("weight") ? *this : embeddings;
        return operations.insert<Functional::Linear>(hidden, owner.parameters.at("weight"));
    }
};

class Llama final : public Module {
public:
    Llama() {
        modules.insert<Nn::Position>("position", context);
        modules.insert<Rotary>("rotary_emb", model_);
        modules.insert<Nn::Embedding>("embed_tokens", model_.vocabulary, model_.hidden);
        for (int64_t i = 0; i < model_.layers; ++i) modules.insert<Layer>(layer_name(i), model_, i);
        modules.insert<Nn::RMSNorm>("norm", model_.hidden, model_.epsilon);
        modules.insert<Head>("lm_head", model_);
    }

    std::string checkpoint_key(const std::string& parameter_path) const override {
        return model_.key_of(Module::checkpoint_key(parameter_path));
    }

    std::vector<Specialization> specializations() const override {
        return {{.name = "prefill", .inputs = {Tensor("tokens", DType::Int64, {"count"})}},
                {.name = "decode", .inputs = {Tensor("token", DType::Int64, {1})}}};
    }

    /// Both entrypoints add their tokens to the cache, and give the logits of the token that follows.
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Nn::Span span = modules.forward<Nn::Position>("position", inputs[0].extent(0));
        const Place place = modules.forward<Rotary>("rotary_emb", span);
        Tensor hidden = modules.forward<Nn::Embedding>("embed_tokens", inputs[0]);
        for (int64_t i = 0; i < model_.layers; ++i) hidden = modules.forward<Layer>(layer_name(i), hidden, place);
        hidden = modules.forward<Nn::RMSNorm>("norm", hidden);
        return {modules.forward<Head>("lm_head", hidden, modules.at("embed_tokens")).named("logits")};
    }

private:
    static std::string layer_name(int64_t i) { return "layers." + std::to_string(i); }

    Architecture model_ = Checkpoint::is_gguf() ? read_gguf() : read_config_json();
};

PUBLISH(graph, Llama{})
