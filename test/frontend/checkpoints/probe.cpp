// A package that prints all that it can learn about its checkpoint, and gives the tensors named "used..." as outputs.
// The setting "probe" makes it read one more as the kind that it names.
#include <mln/sdk/checkpoint.hpp>
#include <mln/sdk/module.hpp>

#include <cstdio>

using namespace Mln::Sdk;

namespace {

void print(const Checkpoint::Setting& setting) {
    using enum Checkpoint::Setting::Kind;
    const char* path = setting.path().c_str();
    switch (setting.kind()) {
        case Absent: std::printf("%s: absent\n", path); break;
        case Boolean: std::printf("%s: %s\n", path, setting.boolean() ? "yes" : "no"); break;
        case Integer: std::printf("%s: integer %ld\n", path, setting.integer()); break;
        case Number: std::printf("%s: number %g\n", path, setting.number()); break;
        case Text: std::printf("%s: text %s\n", path, setting.text().c_str()); break;
        case Array:
        case Object:
            for (const Checkpoint::Setting& item : setting.items()) print(item);
    }
}

void probe(const std::string& kind, const Checkpoint::Setting& value) {
    if (kind == "integer") std::printf("got %ld\n", value.integer());
    if (kind == "fallback") std::printf("got %g\n", value["inner"].number(2.5));
    if (kind == "reject") value.reject("is not supported", "try another");
    if (kind == "shape") Checkpoint::shape_of(value.text());
}

struct Probe : Module {
    Probe() {
        const Checkpoint::Setting settings = Checkpoint::settings();
        print(settings);
        probe(settings["probe"].text(""), settings["value"]);
        std::printf("format: %s\n", Checkpoint::is_gguf() ? "gguf" : "safetensors");
        for (const std::string& key : Checkpoint::keys()) {
            if (!key.starts_with("used")) continue;
            const std::vector<int64_t> shape = Checkpoint::shape_of(key);
            parameters.insert(key, Weight{key, Shape(shape.begin(), shape.end())});
            used.push_back(key);
        }
        Checkpoint::require_all_used({"layers.*.rotary"});
        Checkpoint::require_all_used({"spare"});
    }

    std::vector<Specialization> specializations() const override { return {{.name = "forward"}}; }

    std::vector<Tensor> graph(std::span<const Tensor> /*inputs*/) override {
        std::vector<Tensor> outputs;
        outputs.reserve(used.size());
        for (const std::string& key : used) outputs.push_back(parameters.at(key));
        return outputs;
    }

    std::vector<std::string> used;
};

}  // namespace

PUBLISH(graph, Probe{})
