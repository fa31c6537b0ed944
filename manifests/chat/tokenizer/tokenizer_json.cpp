// Reads the files that Hugging Face's libraries save. Settings mean what they do there, and have the same defaults.
#include <unordered_map>

#include "setting.hpp"
#include "tokenizer.hpp"

namespace {

/// What ByteLevel cuts text with.
constexpr std::string_view byte_level_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// The file spells each byte as a visible character: as itself in Latin-1 if it is one, or else as the next from
/// U+0100.
const std::vector<std::optional<char>>& bytes_by_character() {
    static const auto table = [] {
        std::vector<std::optional<char>> bytes(256);
        for (int byte = 0; byte < 256; ++byte) {
            const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
            (is_visible ? bytes[byte] : bytes.emplace_back()) = static_cast<char>(byte);
        }
        return bytes;
    }();
    return table;
}

/// Nothing if it has other characters than those.
std::optional<std::string> bytes_spelled(std::string_view spelling) {
    const std::vector<std::optional<char>>& table = bytes_by_character();
    std::string bytes;
    for (; !spelling.empty(); spelling.remove_prefix(first_character(spelling).size())) {
        const char32_t code = code_point(spelling);
        if (code >= table.size() || !table[code]) return std::nullopt;
        bytes += *table[code];
    }
    return bytes;
}

/// The steps that a setting comes to, with those of any Sequence in their order.
std::vector<Setting> steps_of(const Setting& setting, const std::string& list) {
    if (!setting.is_set()) return {};
    if (setting["type"].text() != "Sequence") return {setting};
    setting.allow_only({"type", list});
    std::vector<Setting> steps;
    for (const Setting& item : setting[list].items())
        for (const Setting& step : steps_of(item, list)) steps.push_back(step);
    return steps;
}

/// Offsets are all that `trim_offsets` changes, and only a pre-tokenizer heeds the other two.
void check_byte_level(const Setting& step) {
    step.allow_only({"type", "add_prefix_space", "use_regex", "trim_offsets"});
}

Split read_split(const Setting& step) {
    step.allow_only({"type", "pattern", "behavior", "invert"});
    step["pattern"].allow_only({"Regex"});
    Split split;
    if (step["behavior"].text() == "Removed")
        (step["invert"].boolean(false) ? split.keeps_gaps : split.keeps_matches) = false;
    else if (step["behavior"].text() != "Isolated")
        step["behavior"].unsupported("it has Isolated and Removed");
    const std::string& expression = step["pattern"]["Regex"].text();
    try {
        split.pattern.emplace(expression);
    } catch (const std::runtime_error& error) {
        step["pattern"]["Regex"].reject(std::string("cannot be used: ") + error.what());
    }
    return split;
}

Split read_pre_tokenizer(const Setting& step) {
    const std::string type = step["type"].text();
    if (type == "Split") return read_split(step);
    if (type == "Digits") {
        step.allow_only({"type", "individual_digits"});
        return {.pattern = Pattern(step["individual_digits"].boolean(false) ? R"(\p{N})" : R"(\p{N}+)")};
    }
    if (type != "ByteLevel") step["type"].unsupported("it has ByteLevel, Digits, Split and Sequence");
    check_byte_level(step);
    return {.pattern = step["use_regex"].boolean(true) ? std::optional(Pattern(byte_level_words)) : std::nullopt,
            .adds_space = step["add_prefix_space"].boolean(true)};
}

class Reader {
public:
    Tokenizer read(const Setting& file) {
        file.allow_only(
            {"version", "model", "added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder"});
        if (file["version"].is_set() && file["version"].text() != "1.0") file["version"].unsupported("it reads 1.0");
        read_model(file["model"]);
        for (const Setting& step : steps_of(file["normalizer"], "normalizers")) read_normalizer(step);
        read_pre_tokenizers(file["pre_tokenizer"]);
        for (const Setting& token : file["added_tokens"].items()) read_added_token(token);
        for (const Setting& step : steps_of(file["post_processor"], "processors")) read_post_processor(step);
        if (file["decoder"]["type"].json() != "ByteLevel") file["decoder"]["type"].reject("must be ByteLevel");
        check_byte_level(file["decoder"]);
        return std::move(made_);
    }

private:
    void read_model(const Setting& model) {
        if (model["type"].is_set() && model["type"].text() != "BPE") model["type"].unsupported();
        model.allow_only({"type", "vocab", "merges", "ignore_merges", "unk_token", "fuse_unk", "dropout",
                          "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix"});
        if (model["dropout"].is_set() && model["dropout"].json() != 0) model["dropout"].unsupported();
        if (model["byte_fallback"].boolean(false)) model["byte_fallback"].unsupported();
        for (const Setting& affix : {model["continuing_subword_prefix"], model["end_of_word_suffix"]})
            if (affix.is_set() && !affix.text().empty()) affix.unsupported();

        read_vocabulary(model["vocab"], model["ignore_merges"].boolean(false));
        read_merges(model["merges"]);
        made_.bpe.fuse_unknown = model["fuse_unk"].boolean(false);
        if (const Setting unknown = model["unk_token"]; unknown.is_set()) {
            made_.bpe.unknown = id_of(unknown.text());
            if (!made_.bpe.unknown) unknown.reject("is not in the vocabulary");
        }
    }

    void read_vocabulary(const Setting& vocabulary, bool has_whole_words) {
        ids_.reserve(vocabulary.object().size());
        for (const auto& [spelling, number] : vocabulary.object()) {
            const uint32_t id = Setting::is_id(number) ? number.get<uint32_t>() : vocabulary[spelling].id();
            const std::optional<std::string> bytes = bytes_spelled(spelling);
            ids_[spelling] = id;
            entry(id) = {bytes.value_or(spelling)};
            if (bytes && bytes->size() == 1) made_.bpe.byte_tokens[static_cast<unsigned char>(bytes->front())] = id;
            if (bytes && has_whole_words) made_.bpe.whole_words.emplace(*bytes, id);
        }
    }

    void read_merges(const Setting& merges) {
        made_.bpe.merges.reserve(merges.array().size());
        for (uint32_t rank = 0; rank < merges.array().size(); ++rank) {
            const auto [left, right] = halves_of(merges.array()[rank]);
            if (left.empty() || right.empty()) merges.item(rank).reject("must be two tokens");
            const auto first = id_of(left), second = id_of(right), result = id_of(std::string(left).append(right));
            if (!first || !second || !result) merges.item(rank).reject("takes or gives what is not in the vocabulary");
            made_.bpe.merges[Bpe::pair(*first, *second)] = {rank, *result};
        }
    }

    /// Older files have "a b", and newer ones ["a", "b"].
    static std::pair<std::string_view, std::string_view> halves_of(const Json& merge) {
        const auto text = [](const Json& json) {
            return json.is_string() ? std::string_view(json.get_ref<const std::string&>()) : std::string_view();
        };
        if (merge.is_array() && merge.size() == 2) return {text(merge[0]), text(merge[1])};
        const size_t space = text(merge).find(' ');
        if (space == std::string_view::npos) return {};
        return {text(merge).substr(0, space), text(merge).substr(space + 1)};
    }

    void read_normalizer(const Setting& step) {
        if (step["type"].text() != "NFC") step["type"].unsupported("it has NFC and Sequence");
        step.allow_only({"type"});
        made_.composes = true;
    }

    /// A step after ByteLevel would see the bytes' spellings, and not the text.
    void read_pre_tokenizers(const Setting& setting) {
        bool has_bytes = false;
        for (const Setting& step : steps_of(setting, "pretokenizers")) {
            if (has_bytes) step["type"].unsupported("ByteLevel must be the last step");
            made_.splits.push_back(read_pre_tokenizer(step));
            has_bytes = step["type"].text() == "ByteLevel";
        }
        if (!has_bytes) setting.reject("must end with ByteLevel");
    }

    void read_added_token(const Setting& setting) {
        setting.allow_only({"id", "content", "special", "single_word", "lstrip", "rstrip", "normalized"});
        AddedToken token{.content = setting["content"].text(),
                         .id = setting["id"].id(),
                         .special = setting["special"].boolean(false),
                         .single_word = setting["single_word"].boolean(false),
                         .lstrip = setting["lstrip"].boolean(false),
                         .rstrip = setting["rstrip"].boolean(false)};
        if (token.content.empty()) setting["content"].reject("must not be empty");
        // Hugging Face numbers them anew as it loads, so any other number here would not be the one that it uses.
        const Token expected = id_of(token.content).value_or(ids_.size());
        if (token.id != expected) setting["id"].reject("must be " + std::to_string(expected) + ", by the vocabulary");
        if (ids_.emplace(setting["content"].text(), token.id).second) entry(token.id) = {token.content};
        entry(token.id)->special = token.special;
        // As a whole word, it could be had from a literal part.
        if (token.special) made_.bpe.whole_words.erase(token.content);

        const bool is_normalized = setting["normalized"].boolean(!token.special);
        if (is_normalized && made_.composes) token.content = composed(token.content);
        (is_normalized ? made_.normalized_tokens : made_.raw_tokens).insert(std::move(token));
    }

    void read_post_processor(const Setting& step) {
        if (step["type"].text() == "ByteLevel") return check_byte_level(step);
        if (step["type"].text() != "TemplateProcessing")
            step["type"].unsupported("it has ByteLevel, TemplateProcessing and Sequence");
        step.allow_only({"type", "single", "pair", "special_tokens"});  // No function here takes a pair of texts.
        std::vector<Token> before;
        int texts = 0;
        for (const Setting& piece : step["single"].items()) {
            piece.allow_only({"Sequence", "SpecialToken"});
            if (piece["Sequence"].is_set()) {
                ++texts;
                continue;
            }
            for (const Setting& id : step["special_tokens"][piece["SpecialToken"]["id"].text()]["ids"].items())
                (texts == 0 ? before : made_.after).push_back(id.id());
        }
        if (texts != 1) step["single"].unsupported("it must have the text once");
        made_.before.insert(made_.before.begin(), before.begin(), before.end());
    }

    std::optional<uint32_t> id_of(std::string_view spelling) const {
        const auto found = ids_.find(spelling);
        return found == ids_.end() ? std::nullopt : std::optional(found->second);
    }

    std::optional<Tokenizer::Entry>& entry(size_t id) {
        made_.vocabulary.resize(std::max(made_.vocabulary.size(), id + 1));
        return made_.vocabulary[id];
    }

    Tokenizer made_;
    std::unordered_map<std::string_view, uint32_t> ids_;  ///< By spelling, which lies in the parsed file.
};

}  // namespace

Tokenizer read_tokenizer_json(std::string_view json) {
    const std::string name = "tokenizer.json";
    const Json file = Setting::parse(json, name);
    return Reader().read(Setting(file, name));
}

std::vector<Token> read_stop_tokens(std::string_view json) {
    const std::string name = "generation_config.json";
    const Json file = Setting::parse(json, name);
    const Setting stop = Setting(file, name)["eos_token_id"];
    if (stop.json().is_number()) return {stop.id()};
    std::vector<Token> tokens;
    for (const Setting& item : stop.items()) tokens.push_back(item.id());
    return tokens;
}
