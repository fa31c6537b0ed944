#include "frontend/checkpoint/checkpoint.hpp"

#include "manifest/plan.hpp"
#include "support/error_of.hpp"
#include "support/scoped_variable.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::string safetensors(const std::string& header, const std::string& data) {
    std::string length;
    for (int byte = 0; byte < 8; ++byte) length += static_cast<char>(header.size() >> (8 * byte));
    return length + header + data;
}

std::string one_tensor(const std::string& key, const std::string& four_bytes = "1234") {
    return safetensors("{\"" + key + R"(": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})", four_bytes);
}

const std::string mixed = safetensors(R"({"__metadata__": {"format": "pt"},
    "fc.weight": {"dtype": "F16", "shape": [2, 3], "data_offsets": [4, 16]},
    "fc.bias": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]},
    "net.scale": {"dtype": "F32", "shape": [], "data_offsets": [16, 20]},
    "empty": {"dtype": "F32", "shape": [0, 5], "data_offsets": [20, 20]},
    "steps": {"dtype": "I64", "shape": [], "data_offsets": [20, 28]},
    "novel": {"dtype": "F4", "shape": [2], "data_offsets": [28, 29]}}   )",
                                      "biasweightweight1.0fsteps...n");

const std::string two_shards = R"({"weight_map": {"a": "part-1.safetensors", "b": "part-2.safetensors"}})";

class Weights : public testing::Test {
protected:
    Path put(const Path& name, const std::string& bytes) const {
        fs::create_directories((folder / name).parent_path());
        write_file(folder / name, bytes);
        return folder / name;
    }

    static Checkpoint open(const std::vector<Path>& paths) { return open_checkpoint(paths); }

    static std::string keys_of(const Checkpoint& checkpoint) {
        return join_as(checkpoint.tensors, [](const auto& each) { return each.first; });
    }

    std::string fault_in(const std::string& bytes) const {
        return message_of([&] { open({put("bad.safetensors", bytes)}); });
    }

    const TemporaryFolder temporary;
    const Path folder = temporary.path();
};

TEST_F(Weights, MapsTypesShapesAndBytes) {
    const Checkpoint checkpoint = open({put("model.safetensors", mixed)});
    EXPECT_EQ(keys_of(checkpoint), "empty, fc.bias, fc.weight, net.scale, novel, steps");
    EXPECT_THAT(checkpoint.tensors.at("fc.weight").shape, ElementsAre(2, 3));
    EXPECT_EQ(checkpoint.tensors.at("fc.weight").dtype, DType::Float16);
    EXPECT_EQ(checkpoint.tensors.at("fc.bias").dtype, DType::BFloat16);
    EXPECT_EQ(checkpoint.tensors.at("net.scale").dtype, DType::Float32);
    EXPECT_EQ(checkpoint.tensors.at("steps").dtype, std::nullopt);
    EXPECT_EQ(checkpoint.tensors.at("fc.bias").bytes, "bias");
}

TEST_F(Weights, TensorOutlivesItsCheckpoint) {
    const StoredTensor tensor = open({put("model.safetensors", mixed)}).tensors.at("fc.weight");
    EXPECT_EQ(tensor.bytes, "weightweight");
}

TEST_F(Weights, FindsShardsByListFolderOrIndex) {
    const Path first = put("part-1.safetensors", one_tensor("a")),
               second = put("part-2.safetensors", one_tensor("b", "5678"));
    EXPECT_EQ(open({first, second}).tensors.at("b").bytes, "5678");
    EXPECT_EQ(keys_of(open({folder})), "a, b");
    put("unrelated.safetensors", one_tensor("a"));
    EXPECT_EQ(keys_of(open({put("model.safetensors.index.json", two_shards)})), "a, b");
    EXPECT_EQ(keys_of(open({folder})), "a, b");
}

TEST_F(Weights, ReadsAnIndexFromWindows) {
    put("part-1.safetensors", one_tensor("a"));
    put("part-2.safetensors", one_tensor("b"));
    EXPECT_EQ(keys_of(open({put("index.json", "\xEF\xBB\xBF" + two_shards + "\r\n")})), "a, b");
    EXPECT_THAT(message_of([&] { open({put("index.json", "\xFF\xFE{")}); }),
                HasSubstr("index.json is saved as UTF-16"));
}

TEST_F(Weights, ExplainsBadShards) {
    EXPECT_THAT(message_of([&] { open({folder}); }), HasSubstr("holds no .safetensors file"));
    EXPECT_THAT(message_of([&] { open({put("config.json", "{}")}); }), HasSubstr("is not the index"));
    EXPECT_EQ(error_of([&] { open({put("x.index.json", two_shards)}); }).diagnostics().size(), 2U);
    const Path first = put("1.safetensors", one_tensor("a")), second = put("2.safetensors", one_tensor("a"));
    EXPECT_THAT(message_of([&] { open({first, second}); }),
                HasSubstr("the key \"a\" is in both " + first.string() + " and " + second.string()));
}

TEST_F(Weights, EveryTruncationIsNamed) {
    const std::string whole = one_tensor("a");
    for (size_t size = 0; size < whole.size(); ++size)
        EXPECT_THAT(fault_in(whole.substr(0, size)), HasSubstr("bad.safetensors is truncated")) << size;
}

TEST_F(Weights, NamesOtherFormats) {
    EXPECT_THAT(fault_in("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), HasSubstr("git lfs pull"));
    EXPECT_THAT(fault_in("PK\3\4 archive/data.pkl"), HasSubstr("is a PyTorch or NumPy archive"));
    EXPECT_THAT(fault_in("<!DOCTYPE html>"), HasSubstr("is a web page"));
    EXPECT_THAT(fault_in("GGUF and so on"), HasSubstr("is not a safetensors file"));
}

TEST_F(Weights, ExplainsDamagedHeaders) {
    const auto fault_with = [&](const std::string& description) {
        return fault_in(safetensors("{\"a\": " + description + "}", "12345678"));
    };
    EXPECT_THAT(fault_with("oops"), HasSubstr("its header is not JSON"));
    EXPECT_THAT(fault_with(R"({"dtype": "F32", "shape": [3], "data_offsets": [0, 8]})"),
                HasSubstr("the offsets of \"a\" span 8 bytes, which disagrees with F32 [3]"));
    EXPECT_THAT(fault_with(R"({"dtype": "F32", "shape": [4611686018427387906], "data_offsets": [0, 8]})"),
                HasSubstr("disagrees"));
    for (const char* description : {"1", "{}", R"({"dtype": "F32", "shape": [-2], "data_offsets": [0, 8]})",
                                    R"({"dtype": "F32", "shape": [2], "data_offsets": [8, 0]})",
                                    R"({"dtype": "F32", "shape": [2], "data_offsets": []})"})
        EXPECT_THAT(fault_with(description), HasSubstr("\"a\" lacks a valid")) << description;
}

TEST_F(Weights, FaultPointsAtTheManifest) {
    const WeightsPlan plan{{{folder / "absent.safetensors", {"synps.toml", 9, 8}}}};
    EXPECT_THAT(message_of([&] { open_checkpoint(plan); }), HasSubstr("synps.toml:9:8: error: cannot read"));
}

TEST_F(Weights, ListsEveryMissingAndMisshapenWeightOnce) {
    const Checkpoint checkpoint = open({put("m.safetensors", mixed)});
    EXPECT_NO_THROW(check_weights(checkpoint, std::vector<ExpectedWeight>{{"fc.weight", {2, 3}}, {"net.scale", {}}}));
    const std::vector<ExpectedWeight> expected{{"fc.weight", {3, 2}}, {"fc.bais", {2}}, {"fc.bais", {2}},
                                               {"scale", {}},         {"steps", {}},    {"head.weight", {7}}};
    EXPECT_EQ(message_of([&] { check_weights(checkpoint, expected); }),
              R"(error: weight "fc.weight" has the wrong shape: expected [3, 2], found [2, 3] in m.safetensors
  note: the same extents in another order: declare it as it is stored, and transpose it in the graph
error: weight "fc.bais" is missing: expected [2], found none
  note: did you mean "fc.bias"?
error: weight "scale" is missing: expected [], found none
  note: did you mean "net.scale"?
error: weight "steps" is stored as I64 in m.safetensors
  note: save it as F32, F16 or BF16
error: weight "head.weight" is missing: expected [7], found none)");
}

TEST_F(Weights, AreAskedForOnlyIfTheModelHasAny) {
    const Checkpoint none = open_checkpoint(WeightsPlan{});
    EXPECT_NO_THROW(check_weights(none, {}));
    EXPECT_THAT(message_of([&] { check_weights(none, std::vector<ExpectedWeight>{{"a", {1}}}); }),
                HasSubstr("add [weights]"));
}

template <typename Number>
std::string bytes_of_number(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

constexpr auto u32 = bytes_of_number<uint32_t>;
constexpr auto u64 = bytes_of_number<uint64_t>;

std::string gguf_string(const std::string& text) {
    return u64(text.size()) + text;
}

/// A GGUF file with a tensor "a", whose parts a test may spoil.
struct Gguf {
    uint32_t version = 3;
    std::string key_and_value = gguf_string("name") + u32(8) + gguf_string("net");
    std::vector<uint64_t> extents = {32, 2};
    uint32_t type = 8;
    uint64_t offset = 0, copies = 1;

    std::string bytes() const {
        std::string text = "GGUF" + u32(version) + u64(copies) + u64(1) + key_and_value;
        for (uint64_t copy = 0; copy < copies; ++copy)
            text += gguf_string("a") + u32(extents.size()) + join_as(extents, u64, "") + u32(type) + u64(offset);
        text.resize((text.size() + 31) / 32 * 32);
        // Two blocks of Q8_0, with the scales 1 and -2.
        return text + '\0' + '\x3C' + std::string(32, 3) + '\0' + '\xC0' + std::string(32, 5);
    }
};

class GgufWeights : public Weights {
protected:
    std::string fault_of(const std::string& bytes) const {
        return message_of([&] { open({put("bad.gguf", bytes)}); });
    }
};

TEST_F(GgufWeights, RowsAreReadableAfterTheirPagesAreReleased) {
    const StoredTensor tensor = open({put("no extension", Gguf{.version = 2}.bytes())}).tensors.at("a");
    EXPECT_THAT(tensor.shape, ElementsAre(2, 32));
    tensor.release();
    std::vector<float> row(32);
    tensor.read_rows(1, row);
    EXPECT_THAT(row, testing::Each(-10));
}

TEST_F(GgufWeights, AFolderMustHoldOneCheckpoint) {
    put("q8.gguf", Gguf{}.bytes());
    EXPECT_TRUE(open({folder}).is_gguf);
    put("q4.gguf", Gguf{}.bytes());
    EXPECT_THAT(message_of([&] { open({folder}); }), HasSubstr("name one of them in path: q4.gguf, q8.gguf"));
    put("model.safetensors", one_tensor("b"));
    EXPECT_EQ(keys_of(open({folder})), "b");
}

TEST_F(GgufWeights, EveryTruncationIsNamed) {
    const std::string whole = Gguf{}.bytes();
    for (size_t size = 0; size < whole.size(); ++size)
        EXPECT_THAT(fault_of(whole.substr(0, size)), HasSubstr("bad.gguf is truncated")) << size;
}

TEST_F(GgufWeights, NamesOtherFormats) {
    EXPECT_THAT(fault_of("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), HasSubstr("git lfs pull"));
    EXPECT_THAT(fault_of("<!DOCTYPE html>"), HasSubstr("is a web page, not a GGUF file"));
    EXPECT_THAT(fault_of(one_tensor("a")), HasSubstr("is not a GGUF file"));
    EXPECT_THAT(fault_of(Gguf{.version = 1}.bytes()), HasSubstr("has version 1 of the GGUF format"));
}

TEST_F(GgufWeights, ExplainsDamagedHeaders) {
    const std::string key = gguf_string("k"), array = u32(9);
    std::string nested = key + array;
    for (int depth = 0; depth < 200; ++depth) nested += array + u64(1);
    const std::pair<Gguf, std::string> cases[] = {
        {{.key_and_value = key + u32(13)}, "a value of the unknown type 13"},
        {{.key_and_value = key + u32(8) + u64(UINT64_MAX)}, "is truncated"},
        {{.key_and_value = key + array + u32(0) + u64(UINT64_MAX)}, "at least 1.84e+19 elements, over the limit"},
        {{.key_and_value = nested}, "is nested too deeply: at least 101 levels"},
        {{.key_and_value = gguf_string("general.alignment") + u32(5) + u32(-8)}, "general.alignment is not a size"},
        {{.extents = std::vector<uint64_t>(129, 1)}, "129 axes, over the limit of 128"},
        {{.extents = {32, uint64_t{1} << 62}}, "claims the shape"},
        {{.extents = {32, UINT64_MAX}}, "claims the shape"},
        {{.extents = {16, 4}}, "not whole Q8_0 blocks of 32"},
        {{.offset = 4}, "is not a multiple of 32"},
        {{.offset = UINT64_MAX - 31}, "is truncated"},
        {{.copies = 2}, "has the tensor \"a\" twice"},
    };
    for (const auto& [file, message] : cases) EXPECT_THAT(fault_of(file.bytes()), HasSubstr(message));
}

TEST_F(GgufWeights, AnUnknownTypeIsNamedByItsNumber) {
    const Checkpoint checkpoint = open({put("m.gguf", Gguf{.type = 999}.bytes())});
    EXPECT_THAT(message_of([&] { check_weights(checkpoint, std::vector<ExpectedWeight>{{"a", {2, 32}}}); }),
                HasSubstr("is stored as GGML type 999 in m.gguf\n  note: save it as F32, F16 or BF16, or quantise"));
}

/// The only `hf` that these tests can reach is a script of their own.
class Hub : public Weights {
protected:
    void cache(const Path& where, const std::string& key) const {
        put(where / "models--org--net/refs/main", "abc\n");
        put(where / "models--org--net/snapshots/abc/model.safetensors", one_tensor(key));
    }

    void install_client(const std::string& script) const {
        fs::permissions(put("bin/hf", "#!/bin/sh\nPATH=/usr/bin:/bin\ncd \"$HOME\"\n" + script), fs::perms::owner_all);
    }

    static Checkpoint fetch() { return open_checkpoint(WeightsPlan{.hub = Located<std::string>{"org/net", {}}}); }

    const ScopedVariable path{"PATH", folder / "bin"}, home{"HOME", folder}, no_cache{"HF_HUB_CACHE", std::nullopt},
        no_home{"HF_HOME", std::nullopt}, no_caches{"XDG_CACHE_HOME", std::nullopt};
};

TEST_F(Hub, LooksInTheStandardCaches) {
    cache(".cache/huggingface/hub", "default");
    cache("xdg/huggingface/hub", "xdg");
    cache("hf/hub", "home");
    cache("own", "cache");
    EXPECT_EQ(keys_of(fetch()), "default");
    const ScopedVariable caches("XDG_CACHE_HOME", folder / "xdg");
    EXPECT_EQ(keys_of(fetch()), "xdg");
    const ScopedVariable hub_home("HF_HOME", "~/hf");
    EXPECT_EQ(keys_of(fetch()), "home");
    const ScopedVariable hub_cache("HF_HUB_CACHE", folder / "own");
    EXPECT_EQ(keys_of(fetch()), "cache");
}

TEST_F(Hub, FetchesWhatASnapshotLacks) {
    const Path repository = ".cache/huggingface/hub/models--org--net";
    put(repository / "refs/main", "abc");
    put(repository / "snapshots/abc/model.safetensors.index.json", two_shards);
    put(repository / "snapshots/abc/part-1.safetensors", one_tensor("a"));
    put("part-2.safetensors", one_tensor("b"));
    install_client("echo \"$*\" >> calls; mv part-2.safetensors " + (repository / "snapshots/abc").string());
    EXPECT_EQ(keys_of(fetch()), "a, b");
    EXPECT_EQ(keys_of(fetch()), "a, b");
    EXPECT_EQ(read_file(folder / "calls"), "download org/net --include *.safetensors* --cache-dir " +
                                               (folder / ".cache/huggingface/hub\n").string());
}

TEST_F(Hub, ExplainsWhyNothingCame) {
    EXPECT_THAT(message_of(fetch), HasSubstr("pip install huggingface_hub"));
    install_client("echo 'Repository not found' >&2; exit 1");
    EXPECT_THAT(message_of(fetch), HasSubstr("`hf download org/net` failed\n  note: Repository not found"));
    install_client("exit 0");
    EXPECT_THAT(message_of(fetch), HasSubstr("brought no safetensors weights"));
}

}  // namespace
}  // namespace Mln
