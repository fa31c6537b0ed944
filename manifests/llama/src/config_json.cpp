// Reads a folder that transformers saved. Settings mean what they do there, and have the same defaults.
#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include "architecture.hpp"

namespace {

namespace Checkpoint = Mln::Sdk::Checkpoint;

using Names = std::initializer_list<std::string_view>;

// clang-format off
const Names understood{
    "model_type", "vocab_size", "num_hidden_layers", "hidden_size", "intermediate_size", "hidden_act", "rms_norm_eps",
    "num_attention_heads", "num_key_value_heads", "head_dim", "attention_bias", "mlp_bias", "tie_word_embeddings",
    "sliding_window", "use_sliding_window", "max_window_layers", "layer_types", "is_causal",
    "rope_theta", "rope_scaling", "rope_parameters", "rope_interleaved", "partial_rotary_factor",
    "max_position_embeddings", "original_max_position_embeddings"};

/// These concern training, tokens or other programs.
const Names irrelevant{
    "architectures", "attention_dropout", "initializer_range", "pretraining_tp", "use_cache", "dtype", "torch_dtype",
    "bos_token_id", "eos_token_id", "pad_token_id", "transformers_version", "transformers.js_config",
    "is_llama_config", "_name_or_path"};

/// With these, a model needs what this package lacks.
const Names foreign{
    "quantization_config", "num_local_experts", "num_experts", "n_routed_experts", "attention_chunk_size",
    "attn_logit_softcapping", "final_logit_softcapping", "clip_qkv", "no_rope_layers", "alibi", "use_mrope",
    "attention_multiplier", "embedding_multiplier", "residual_multiplier", "logits_scaling"};

const Names rope_settings{
    "rope_type", "type", "rope_theta", "partial_rotary_factor", "factor", "original_max_position_embeddings",
    "low_freq_factor", "high_freq_factor", "beta_fast", "beta_slow", "truncate", "attention_factor", "mscale",
    "mscale_all_dim", "finetuned"};
// clang-format on

bool has(Names names, std::string_view name) {
    return std::ranges::count(names, name) != 0;
}

bool is_on(const Setting& setting) {
    return setting.kind() == Setting::Kind::Boolean ? setting.boolean() : setting.is_set();
}

Setting either(const Setting& first, const Setting& second) {
    return first.is_set() ? first : second;
}

/// Training programs leave keys of their own, which transformers passes over too. So an unknown one is only named.
void check_keys(const Setting& config) {
    for (const Setting& setting : config.items()) {
        if (!is_on(setting) || has(understood, setting.key()) || has(irrelevant, setting.key())) continue;
        if (has(foreign, setting.key())) unsupported(setting);
        std::fprintf(stderr, "warning: the llama package ignores %s in config.json\n", setting.key().c_str());
    }
}

void check_attention(const Setting& config, int64_t layers, bool is_qwen) {
    if (!config["is_causal"].boolean(true)) unsupported(config["is_causal"]);
    const std::vector<Setting> layer_types = config["layer_types"].items();
    bool slides = !is_qwen || (config["use_sliding_window"].boolean(false) && layer_types.empty() &&
                               config["max_window_layers"].integer(28) < layers);
    for (const Setting& type : layer_types) {
        if (!has({"full_attention", "sliding_attention"}, type.text())) unsupported(type);
        slides |= type.text() == "sliding_attention";
    }
    if (slides) check_window(config["sliding_window"]);
}

Frequencies read_yarn(const Setting& rope, int64_t head_size, double base, double original_context) {
    const Stretch stretch{positive(rope["factor"]), original_context, positive(rope["beta_slow"], 1),
                          positive(rope["beta_fast"], 32)};
    YarnOptions options{.whole_pairs = rope["truncate"].boolean(true)};
    const double weight = rope["mscale"].number(0), common_weight = rope["mscale_all_dim"].number(0);
    if (rope["attention_factor"].is_set())
        options.magnitude = rope["attention_factor"].number();
    else if (weight != 0 && common_weight != 0)
        options.magnitude = yarn_magnitude(stretch.factor, weight) / yarn_magnitude(stretch.factor, common_weight);
    return yarn_frequencies(head_size, base, stretch, options);
}

Frequencies read_frequencies(const Setting& config, int64_t head_size) {
    // transformers 5 renamed the object, and moved the base into it.
    const Setting rope = either(config["rope_scaling"], config["rope_parameters"]);
    const Setting type = either(rope["rope_type"], rope["type"]);
    const std::string scaling = type.text("default");
    if (!has({"default", "linear", "llama3", "yarn"}, scaling))
        unsupported(type, "it has default, linear, llama3 and yarn");
    for (const Setting& setting : rope.items())
        if (is_on(setting) && !has(rope_settings, setting.key())) unsupported(setting);
    for (const Setting& share : {rope["partial_rotary_factor"], config["partial_rotary_factor"]})
        if (share.number(1) != 1) unsupported(share);
    if (is_on(config["rope_interleaved"])) unsupported(config["rope_interleaved"]);

    const double base = positive(either(rope["rope_theta"], config["rope_theta"]), 10000);
    if (scaling == "default") return plain_frequencies(head_size, base);
    if (scaling == "linear") return linear_frequencies(head_size, base, positive(rope["factor"]));
    const Setting stated = either(config["original_max_position_embeddings"], rope["original_max_position_embeddings"]);
    const double original_context = positive(either(stated, config["max_position_embeddings"]));
    if (scaling == "yarn") return read_yarn(rope, head_size, base, original_context);
    const double few_turns = positive(rope["low_freq_factor"]), many_turns = positive(rope["high_freq_factor"]);
    return llama3_frequencies(head_size, base, {positive(rope["factor"]), original_context, few_turns, many_turns});
}

std::string key_of(const std::string& path) {
    return path.starts_with("lm_head.") ? path : "model." + path;
}

}  // namespace

Architecture read_config_json() {
    const Setting config = Checkpoint::settings();
    const std::string type = config["model_type"].text();
    if (!has({"llama", "mistral", "qwen2", "qwen3"}, type))
        unsupported(config["model_type"], "it has llama, mistral, qwen2 and qwen3");
    if (!has({"silu", "swish"}, config["hidden_act"].text("silu"))) unsupported(config["hidden_act"], "it has silu");
    check_keys(config);

    Architecture model;
    model.vocabulary = size_of(config["vocab_size"]);
    model.layers = size_of(config["num_hidden_layers"]);
    model.hidden = size_of(config["hidden_size"]);
    model.intermediate = size_of(config["intermediate_size"]);
    model.epsilon = positive(config["rms_norm_eps"], 1e-6);
    read_heads(model, config["num_attention_heads"], config["num_key_value_heads"], config["head_dim"]);
    check_attention(config, model.layers, type.starts_with("qwen"));
    model.frequencies = read_frequencies(config, model.head_size);

    model.attention_output_bias = type != "qwen2" && config["attention_bias"].boolean(false);
    model.query_key_value_bias = type == "qwen2" || model.attention_output_bias;
    model.mlp_bias = config["mlp_bias"].boolean(false);
    model.query_key_norm = type == "qwen3";
    // A head that is stored although it is said to be tied may have been trained apart.
    model.tied = config["tie_word_embeddings"].boolean(false) && !Checkpoint::contains("lm_head.weight");
    model.key_of = key_of;
    // Older checkpoints hold the frequencies, which follow from the settings.
    Checkpoint::require_all_used({"model.layers.*.self_attn.rotary_emb.inv_freq"});
    return model;
}
