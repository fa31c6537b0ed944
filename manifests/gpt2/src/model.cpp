// GPT-2, in any of its sizes. The module names are those of transformers' GPT2Model.
#include <mln/sdk/checkpoint.hpp>
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

constexpr int64_t context = MODEL_CONTEXT;

struct Sizes {
    int64_t vocabulary, positions, layers, heads, hidden, intermediate;
    double epsilon;
};

void require(const Checkpoint::Setting& setting, bool supported) {
    if (!supported) setting.reject("is not supported by the gpt2 package");
}

Sizes read_sizes() {
    const Checkpoint::Setting config = Checkpoint::settings();
    require(config["model_type"], config["model_type"].text() == "gpt2");
    require(config["activation_function"], config["activation_function"].text("gelu_new") == "gelu_new");
    for (const char* key : {"scale_attn_weights", "tie_word_embeddings"})
        require(config[key], config[key].boolean(true));
    for (const char* key : {"scale_attn_by_inverse_layer_idx", "add_cross_attention"})
        require(config[key], !config[key].boolean(false));
    require(config["quantization_config"], !config["quantization_config"].is_set());

    const int64_t hidden = config["n_embd"].integer(), heads = config["n_head"].integer();
    if (heads < 1 || hidden % heads != 0) config["n_head"].reject("does not divide n_embd");
    if (config["n_positions"].integer() < context)
        config["n_positions"].reject("is less than the context, " + std::to_string(context), "lower `context`");
    return {.vocabulary = config["vocab_size"].integer(),
            .positions = config["n_positions"].integer(),
            .layers = config["n_layer"].integer(),
            .heads = heads,
            .hidden = hidden,
            .intermediate = config["n_inner"].integer(4 * hidden),
            .epsilon = config["layer_norm_epsilon"].number(1e-5)};
}

/// A linear layer whose weight is stored as [input, output].
class Conv1D final : public Module {
public:
    Conv1D(int64_t input, int64_t output) {
        parameters.insert("weight", Weight{{}, {input, output}});
        parameters.insert("bias", Weight{{}, {output}});
    }

    Tensor forward(const Tensor& x) {
        const Tensor product = operations.insert<Functional::MatMul>(x, parameters.at("weight"));
        return operations.insert<Functional::Add>(product, parameters.at("bias"));
    }
};

class SelfAttention final : public Module {
public:
    explicit SelfAttention(const Sizes& sizes) : heads_(sizes.heads), head_size_(sizes.hidden / sizes.heads) {
        modules.insert<Conv1D>("c_attn", sizes.hidden, 3 * sizes.hidden);
        modules.insert<Nn::KvCache>("cache", {.heads = heads_, .head_size = head_size_, .capacity = context});
        modules.insert<Conv1D>("c_proj", sizes.hidden, sizes.hidden);
    }

    Tensor forward(const Tensor& hidden, const Nn::Span& span) {
        Tensor x = modules.forward<Conv1D>("c_attn", hidden);
        x = operations.insert<Functional::Reshape>(x, {span.count, 3 * heads_, head_size_});
        x = operations.insert<Functional::Transpose>(x, 0, 1);
        const std::vector<Tensor> thirds = operations.insert<Functional::Split>(x, 0, heads_);
        x = modules.forward<Nn::KvCache>("cache", thirds[0], thirds[1], thirds[2], span);
        x = operations.insert<Functional::Transpose>(x, 0, 1);
        return modules.forward<Conv1D>("c_proj", operations.insert<Functional::Reshape>(x, hidden.shape()));
    }

private:
    int64_t heads_, head_size_;
};

class Mlp final : public Module {
public:
    explicit Mlp(const Sizes& sizes) {
        modules.insert<Conv1D>("c_fc", sizes.hidden, sizes.intermediate);
        modules.insert<Conv1D>("c_proj", sizes.intermediate, sizes.hidden);
    }

    Tensor forward(const Tensor& hidden) {
        const Tensor wide = modules.forward<Conv1D>("c_fc", hidden);
        return modules.forward<Conv1D>("c_proj", operations.insert<Functional::GELU>(wide, {.approximate = true}));
    }
};

class Block final : public Module {
public:
    explicit Block(const Sizes& sizes) {
        modules.insert<Nn::LayerNorm>("ln_1", sizes.hidden, sizes.epsilon);
        modules.insert<SelfAttention>("attn", sizes);
        modules.insert<Nn::LayerNorm>("ln_2", sizes.hidden, sizes.epsilon);
        modules.insert<Mlp>("mlp", sizes);
    }

    Tensor forward(const Tensor& input, const Nn::Span& span) {
        const Tensor attended = modules.forward<SelfAttention>("attn", normalize("ln_1", input), span);
        const Tensor hidden = operations.insert<Functional::Add>(input, attended);
        return operations.insert<Functional::Add>(hidden, modules.forward<Mlp>("mlp", normalize("ln_2", hidden)));
    }

private:
    Tensor normalize(const char* norm, const Tensor& x) { return modules.forward<Nn::LayerNorm>(norm, x); }
};

/// Scores the vocabulary by the table of embeddings.
class Head final : public Module {
public:
    Tensor forward(const Tensor& hidden, const Module& embeddings) {
        return operations.insert<Functional::Linear>(hidden, embeddings.parameters.at("weight"));
    }
};

class Gpt2 final : public Module {
public:
    Gpt2() {
        modules.insert<Nn::Position>("position", context);
        modules.insert<Nn::Embedding>("wte", sizes_.vocabulary, sizes_.hidden);
        modules.insert<Nn::Embedding>("wpe", sizes_.positions, sizes_.hidden);
        for (int64_t i = 0; i < sizes_.layers; ++i) modules.insert<Block>(block_name(i), sizes_);
        modules.insert<Nn::LayerNorm>("ln_f", sizes_.hidden, sizes_.epsilon);
        modules.insert<Head>("lm_head");
        // Older checkpoints hold the causal mask, and a copy of the embeddings.
        Checkpoint::require_all_used({prefix_ + "h.*.attn.bias", prefix_ + "h.*.attn.masked_bias", "lm_head.weight"});
    }

    std::string checkpoint_key(const std::string& parameter_path) const override {
        return prefix_ + Module::checkpoint_key(parameter_path);
    }

    std::vector<Specialization> specializations() const override {
        return {{.name = "prefill", .inputs = {Tensor("tokens", Mln::DType::Int64, {"count"})}},
                {.name = "decode", .inputs = {Tensor("token", Mln::DType::Int64, {1})}}};
    }

    /// Both entrypoints add their tokens to the cache, and give the logits of the token that follows.
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        const Nn::Span span = modules.forward<Nn::Position>("position", inputs[0].extent(0));
        const Tensor words = modules.forward<Nn::Embedding>("wte", inputs[0]);
        const Tensor positions = operations.insert<Functional::Range>(span.start, span.end());
        Tensor hidden = operations.insert<Functional::Add>(words, modules.forward<Nn::Embedding>("wpe", positions));
        for (int64_t i = 0; i < sizes_.layers; ++i) hidden = modules.forward<Block>(block_name(i), hidden, span);
        hidden = modules.forward<Nn::LayerNorm>("ln_f", operations.insert<Functional::Slice>(hidden, 0, -1, 1));
        return {modules.forward<Head>("lm_head", hidden, modules.at("wte")).named("logits")};
    }

private:
    static std::string block_name(int64_t i) { return "h." + std::to_string(i); }

    Sizes sizes_ = read_sizes();
    /// transformers saves keys with this prefix, and OpenAI's files have none.
    std::string prefix_ = Checkpoint::contains("transformer.wte.weight") ? "transformer." : "";
};

PUBLISH(graph, Gpt2{})
