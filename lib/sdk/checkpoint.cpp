#include <mln/sdk/checkpoint.hpp>

#include <cmath>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "sdk/checkpoint_protocol.hpp"

namespace Mln::Sdk::Checkpoint {
namespace {

using Json = nlohmann::ordered_json;
using Shapes = std::map<std::string, std::vector<int64_t>>;

Path& given_folder() {
    static Path folder;
    return folder;
}

const Path& folder() {
    if (given_folder().empty()) fail("the checkpoint can be read only in a package that mlnc runs");
    return given_folder();
}

std::vector<std::string> answer_to(const char* question) {
    if (auto answer = Protocol::read_list(folder() / question)) return std::move(*answer);
    Protocol::write_list(folder() / Protocol::question, std::vector<std::string>{question});
    // Not an exception, which the package might catch.
    std::_Exit(0);
}

struct Settings {
    std::string file;
    Json values;
};

const Settings& stored_settings() {
    static const Settings stored = [] {
        const std::vector<std::string> answer = answer_to(Protocol::settings);
        return Settings{answer.at(0), answer.size() > 1 ? Json::parse(answer[1]) : Json()};
    }();
    return stored;
}

struct Tensors {
    bool is_gguf;
    Shapes shapes;
};

const Tensors& stored_tensors() {
    static const Tensors stored = [] {
        const std::vector<std::string> answer = answer_to(Protocol::tensors);
        Tensors tensors{answer.at(0) == "gguf"};
        const Json shapes = Json::parse(answer.at(1));
        for (const auto& each : shapes.items()) each.value().get_to(tensors.shapes[each.key()]);
        return tensors;
    }();
    return stored;
}

const Json& json_at(const void* value) {
    static const Json absent;
    return value ? *static_cast<const Json*>(value) : absent;
}

bool is_integer(const Json& value) {
    if (value.is_number_unsigned()) return value.get<uint64_t>() <= INT64_MAX;
    if (!value.is_number_float()) return value.is_number_integer();
    const auto number = value.get<double>();
    return number == std::trunc(number) && std::abs(number) < 0x1p63;
}

void require(const Setting& setting, bool holds, std::string_view kind) {
    if (!holds) setting.reject(fmt::format("{} {}", setting.is_set() ? "must be" : "is needed, as", kind));
}

}  // namespace

struct SettingAccess {
    static Setting make(const Json* value, std::string key, std::string path) {
        Setting setting;
        setting.value_ = value;
        setting.key_ = std::move(key);
        setting.path_ = std::move(path);
        return setting;
    }

    static Setting member(const Setting& object, const Json* value, const std::string& key) {
        return make(value, key, object.path_.empty() ? key : object.path_ + "." + key);
    }
};

Setting::Kind Setting::kind() const {
    const Json& value = json_at(value_);
    if (value.is_boolean()) return Kind::Boolean;
    if (value.is_number()) return value.is_number_integer() ? Kind::Integer : Kind::Number;
    if (value.is_string()) return Kind::Text;
    if (value.is_array()) return Kind::Array;
    return value.is_object() ? Kind::Object : Kind::Absent;
}

Setting Setting::operator[](std::string_view key) const {
    const Json& value = json_at(value_);
    require(*this, value.is_null() || value.is_object(), "an object");
    const std::string name(key);
    const auto found = value.find(name);
    return SettingAccess::member(*this, found == value.end() ? nullptr : &*found, name);
}

std::vector<Setting> Setting::items() const {
    const Json& value = json_at(value_);
    require(*this, value.is_null() || value.is_structured(), "an array or an object");
    std::vector<Setting> all;
    all.reserve(value.size());
    for (const auto& each : value.items()) all.push_back(SettingAccess::member(*this, &each.value(), each.key()));
    return all;
}

bool Setting::boolean() const {
    require(*this, kind() == Kind::Boolean, "true or false");
    return json_at(value_).get<bool>();
}

int64_t Setting::integer() const {
    require(*this, is_integer(json_at(value_)), "an integer");
    return json_at(value_).get<int64_t>();
}

double Setting::number() const {
    require(*this, json_at(value_).is_number(), "a number");
    return json_at(value_).get<double>();
}

std::string Setting::text() const {
    require(*this, kind() == Kind::Text, "a string");
    return json_at(value_).get<std::string>();
}

void Setting::reject(const std::string& reason, const std::string& advice) const {
    const Json& value = json_at(value_);
    const std::string shown = value.is_array() ? "[...]" : value.is_object() ? "{...}" : value.dump();
    const std::string subject = path_.empty() ? "" : is_set() ? fmt::format(": {} = {}", path_, shown) : ": " + path_;
    Diagnostic fault{fmt::format("{}{} {}", stored_settings().file, subject, reason)};
    if (!advice.empty()) fault.notes = {advice};
    throw Error(std::move(fault));
}

bool is_given() {
    return !answer_to(Protocol::files).empty();
}

Setting settings() {
    if (!has_settings())
        throw Error(
            Diagnostic{fmt::format("it reads its settings from {}, which does not exist", stored_settings().file),
                       {},
                       {"keep the model's config.json in the folder of its weights"}});
    return SettingAccess::make(&stored_settings().values, {}, {});
}

bool has_settings() {
    return stored_settings().values.is_object();
}

bool is_gguf() {
    return stored_tensors().is_gguf;
}

std::vector<std::string> keys() {
    std::vector<std::string> all;
    all.reserve(stored_tensors().shapes.size());
    for (const auto& [key, shape] : stored_tensors().shapes) all.push_back(key);
    return all;
}

bool contains(std::string_view key) {
    return stored_tensors().shapes.contains(std::string(key));
}

std::vector<int64_t> shape_of(std::string_view key) {
    if (!contains(key)) throw Error(Diagnostic{"the checkpoint has no tensor " + quote(key), {}, suggest(key, keys())});
    return stored_tensors().shapes.at(std::string(key));
}

void require_all_used(const std::vector<std::string>& ignored) {
    static std::vector<std::string> all;
    all.insert(all.end(), ignored.begin(), ignored.end());
    Protocol::write_list(folder() / Protocol::ignored, all);
}

}  // namespace Mln::Sdk::Checkpoint

void Mln::Protocol::ask_about_checkpoint_in(const Path& folder) {
    Sdk::Checkpoint::given_folder() = folder;
}
