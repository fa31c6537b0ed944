// What a package can know about its weights, from its constructor on: their settings, keys and shapes.
// Values stay out of reach, so that they can change without changing the graph.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace Mln::Sdk::Checkpoint {

/// A value in config.json or in a GGUF file's metadata, or the place of one that is not there.
class Setting {
public:
    /// A setting that is null is Absent too, since that is what config.json means by it.
    enum class Kind : uint8_t { Absent, Boolean, Integer, Number, Text, Array, Object };

    Kind kind() const;
    bool is_set() const { return kind() != Kind::Absent; }
    /// Its key in its object, or its position in its array.
    const std::string& key() const { return key_; }
    /// With the keys that lead to it, as in "rope_scaling.factor".
    const std::string& path() const { return path_; }

    /// A member of an object. Any member of an absent setting is absent. Dots are plain characters: GGUF's keys are
    /// flat, as in settings()["llama.block_count"].
    Setting operator[](std::string_view key) const;
    /// The members of an object or the elements of an array, in the file's order. An absent setting has none.
    std::vector<Setting> items() const;

    /// These fail the build if the setting is absent or of another kind. 2 is a number too, and 2.0 an integer.
    bool boolean() const;
    int64_t integer() const;
    double number() const;
    std::string text() const;

    /// The same, with what an absent setting stands for.
    bool boolean(bool fallback) const { return is_set() ? boolean() : fallback; }
    int64_t integer(int64_t fallback) const { return is_set() ? integer() : fallback; }
    double number(double fallback) const { return is_set() ? number() : fallback; }
    std::string text(const std::string& fallback) const { return is_set() ? text() : fallback; }

    /// Fails the build with `FILE: PATH = VALUE REASON`, as by reject("is not supported", "the choices are a and b").
    [[noreturn]] void reject(const std::string& reason, const std::string& advice = {}) const;

private:
    friend struct SettingAccess;

    Setting() = default;

    const void* value_ = nullptr;
    std::string key_, path_;
};

/// Whether the manifest names any weights. Without them, the questions below fail the build.
bool is_given();

/// The object in the config.json beside safetensors weights, or a GGUF file's metadata. Fails the build without one.
Setting settings();
bool has_settings();

/// GGUF files have their own keys for tensors and settings, and their converters reorder some rows.
bool is_gguf();

/// Of all tensors, sorted.
std::vector<std::string> keys();
bool contains(std::string_view key);
/// Outermost axis first, for GGUF too. Fails the build if there is no such tensor.
std::vector<int64_t> shape_of(std::string_view key);

/// Makes the build fail, naming the tensors, unless the graph reads every one that no pattern in `ignored` covers.
/// As in a policy's path, * is one segment, and a pattern covers all keys below it. Several calls add up.
void require_all_used(const std::vector<std::string>& ignored = {});

}  // namespace Mln::Sdk::Checkpoint
