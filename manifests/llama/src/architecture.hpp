// What sets one model of the Llama family apart from another, whichever kind of checkpoint says so.
#pragma once

#include <mln/sdk/checkpoint.hpp>

#include "frequencies.hpp"

using Mln::Sdk::Checkpoint::Setting;

constexpr int64_t context = MODEL_CONTEXT;

struct Architecture {
    int64_t vocabulary = 0, layers = 0, hidden = 0, intermediate = 0;
    int64_t heads = 0, key_heads = 0, head_size = 0;
    double epsilon = 0;
    bool query_key_value_bias = false, attention_output_bias = false, mlp_bias = false;
    bool query_key_norm = false;
    bool tied = false;  ///< Whether the table of embeddings also gives the logits.

    Frequencies frequencies;
    bool interleaved = false;        ///< Whether neighbours turn together, and not an element from each half of a head.
    std::string frequency_divisors;  ///< The key of a tensor that the frequencies are yet to be divided by, if any.

    /// Where the checkpoint has the parameter at a path, which lacks the root's name.
    std::string (*key_of)(const std::string& path) = nullptr;
};

/// Each fails the build, naming the setting, if the checkpoint asks for something that model.cpp does not compute.
Architecture read_config_json();
Architecture read_gguf();

// The checks that both readers make.

[[noreturn]] inline void unsupported(const Setting& setting, const std::string& advice = {}) {
    setting.reject("is not supported by the llama package", advice);
}

inline int64_t size_of(const Setting& setting) {
    if (setting.integer() < 1) setting.reject("must be 1 or more");
    return setting.integer();
}

inline double positive(const Setting& setting) {
    if (!(setting.number() > 0)) setting.reject("must be above 0");
    return setting.number();
}

inline double positive(const Setting& setting, double fallback) {
    return setting.is_set() ? positive(setting) : fallback;
}

inline void read_heads(Architecture& model, const Setting& heads, const Setting& key_heads, const Setting& head_size) {
    model.heads = size_of(heads);
    model.key_heads = key_heads.is_set() ? size_of(key_heads) : model.heads;
    model.head_size = head_size.is_set() ? size_of(head_size) : model.hidden / model.heads;
    if (model.heads % model.key_heads != 0) key_heads.reject("does not divide " + heads.path());
    if (model.head_size == 0 || model.head_size % 2 != 0)
        (head_size.is_set() ? head_size : heads).reject("gives heads that cannot be cut into pairs to rotate");
}

/// A window that covers the whole context hides nothing.
inline void check_window(const Setting& window) {
    if (window.integer(context) < context)
        unsupported(window, "it must cover the context; lower the variable `context` from " + std::to_string(context));
}
