// Reads a GGUF file that llama.cpp's converter wrote. It has no settings for biases or ties: the tensors tell.
#include <map>
#include <set>

#include "architecture.hpp"

namespace {

namespace Checkpoint = Mln::Sdk::Checkpoint;

/// The metadata under the architecture's name. All of it bears on the result, so what nobody asked for is refused.
class Metadata {
public:
    explicit Metadata(const std::string& architecture) : prefix_(architecture + ".") {}

    Setting operator[](const std::string& key) {
        asked_.insert(prefix_ + key);
        return all_[prefix_ + key];
    }

    /// For a setting that a file may state, but only with the value that changes nothing.
    void expect(const std::string& key, double neutral) {
        if (const Setting setting = (*this)[key]; setting.number(neutral) != neutral) unsupported(setting);
    }

    void refuse_the_rest() const {
        for (const Setting& setting : all_.items())
            if (setting.key().starts_with(prefix_) && !asked_.contains(setting.key())) unsupported(setting);
    }

private:
    Setting all_ = Checkpoint::settings();
    std::string prefix_;
    std::set<std::string> asked_{prefix_ + "context_length", prefix_ + "rope.scaling.finetuned"};
};

Frequencies read_frequencies(Metadata& metadata, int64_t head_size) {
    metadata.expect("rope.dimension_count", static_cast<double>(head_size));
    metadata.expect("rope.scaling.attn_factor", 1);
    const Setting type = metadata["rope.scaling.type"], original = metadata["rope.scaling.original_context_length"];
    const double base = positive(metadata["rope.freq_base"], 10000);
    const double factor = positive(metadata["rope.scaling.factor"], 1);
    const std::string scaling = type.text("linear");
    if (scaling == "none") return plain_frequencies(head_size, base);
    if (scaling == "linear") return linear_frequencies(head_size, base, factor);
    if (scaling != "yarn") unsupported(type, "it has none, linear and yarn");
    return yarn_frequencies(head_size, base,
                            {.factor = factor,
                             .original_context = positive(original.is_set() ? original : metadata["context_length"]),
                             .few_turns = positive(metadata["rope.scaling.yarn_beta_slow"], 1),
                             .many_turns = positive(metadata["rope.scaling.yarn_beta_fast"], 32)});
}

std::string key_of(const std::string& path) {
    static const std::map<std::string, std::string> names{
        {"embed_tokens", "token_embd"},
        {"input_layernorm", "attn_norm"},
        {"self_attn.q_proj", "attn_q"},
        {"self_attn.k_proj", "attn_k"},
        {"self_attn.v_proj", "attn_v"},
        {"self_attn.o_proj", "attn_output"},
        {"self_attn.q_norm", "attn_q_norm"},
        {"self_attn.k_norm", "attn_k_norm"},
        {"post_attention_layernorm", "ffn_norm"},
        {"mlp.gate_proj", "ffn_gate"},
        {"mlp.up_proj", "ffn_up"},
        {"mlp.down_proj", "ffn_down"},
        {"norm", "output_norm"},
        {"lm_head", "output"},
    };
    // layers.3.mlp.up_proj.weight is blk.3.ffn_up.weight.
    const std::string layers = "layers.";
    const size_t start = path.starts_with(layers) ? path.find('.', layers.size()) + 1 : 0, end = path.rfind('.');
    const std::string block = start == 0 ? "" : "blk." + path.substr(layers.size(), start - layers.size());
    return block + names.at(path.substr(start, end - start)) + path.substr(end);
}

}  // namespace

Architecture read_gguf() {
    const Setting architecture = Checkpoint::settings()["general.architecture"];
    const std::string type = architecture.text();
    if (type != "llama" && type != "qwen2" && type != "qwen3")
        unsupported(architecture, "it has llama, qwen2 and qwen3");

    Architecture model;
    Metadata metadata(type);
    const Setting vocabulary = metadata["vocab_size"];
    model.vocabulary = vocabulary.is_set() ? size_of(vocabulary) : Checkpoint::shape_of("token_embd.weight").at(0);
    model.layers = size_of(metadata["block_count"]);
    model.hidden = size_of(metadata["embedding_length"]);
    model.intermediate = size_of(metadata["feed_forward_length"]);
    model.epsilon = positive(metadata["attention.layer_norm_rms_epsilon"]);
    read_heads(model, metadata["attention.head_count"], metadata["attention.head_count_kv"],
               metadata["attention.key_length"]);
    check_window(metadata["attention.sliding_window"]);
    model.frequencies = read_frequencies(metadata, model.head_size);
    metadata.expect("attention.value_length", static_cast<double>(model.head_size));
    metadata.expect("expert_count", 0);
    metadata.expect("expert_used_count", 0);
    metadata.refuse_the_rest();

    model.query_key_value_bias = Checkpoint::contains("blk.0.attn_q.bias");
    model.attention_output_bias = Checkpoint::contains("blk.0.attn_output.bias");
    model.mlp_bias = Checkpoint::contains("blk.0.ffn_up.bias");
    model.query_key_norm = type == "qwen3";
    model.tied = !Checkpoint::contains("output.weight");
    // The converter reorders Llama's query and key rows alike. That changes the pairs, but not the scores.
    model.interleaved = type == "llama";
    if (Checkpoint::contains("rope_freqs.weight")) model.frequency_divisors = "rope_freqs.weight";
    model.key_of = key_of;
    Checkpoint::require_all_used();
    return model;
}
