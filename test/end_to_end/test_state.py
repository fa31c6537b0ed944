"""Declared state and KV caches, from a package through the command line, against attention in NumPy."""

import itertools
import json
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, mlnc, random, result_of

SOURCE = Path(__file__).parent / "decoder" / "model.cpp"
RELEASED = Path(__file__).parents[1] / "compatibility" / "0.1.0-codecs"
SIZES = {"capacity": 150, "heads": 2, "group": 3, "size": 32}
SMALL = {**SIZES, "capacity": 70}
CACHE_IN = '[[policies."model".schemes]]\nlifetime = "session"\nupdate = "region"\nformat = "{}"\n'
SECOND_ON_CPU = '[policies."model".backend]\ndevice = "cuda-sim"\n[policies."model.second".backend]\ndevice = "local"\n'


def write_package(folder, sizes, policies="", source=SOURCE):
    dimensions = "".join(f"dimensions.{name} = {size}\n" for name, size in sizes.items())
    head = f'package.name = "decoder"\nbuild.graph = {{ sources = [{json.dumps(str(source))}], exports = ["graph"] }}\n'
    (folder / "synps.toml").write_text(f"{head}{dimensions}dimensions.tokens.max = {sizes['capacity']}\n{policies}")
    return folder


class Decoder:
    """A build, whose calls hand their state on through a file."""

    def __init__(self, folder, *flags, sizes=SIZES, policies=""):
        self.folder = write_package(folder, sizes, policies)
        mlnc("build", folder, "-o", folder, "--dump-passes", folder / "dumps", *flags)
        self.artifact, self.state = folder / "decoder.mln", folder / "state"
        self.table = random(sizes["capacity"], sizes["group"] + 2, sizes["heads"], sizes["size"])
        self.ids = np.random.default_rng(1).permutation(sizes["capacity"])
        np.save(folder / "table.npy", self.table)

    def arguments(self, ids):
        np.save(self.folder / "ids.npy", np.int64(ids))
        inputs = ["-i", self.folder / "ids.npy", "-i", self.folder / "table.npy"]
        return [self.artifact, "--entrypoint", "decode" if len(ids) == 1 else "prefill", *inputs]

    def call(self, ids, status=0):
        load = ["--load-state", self.state] if self.state.exists() else []
        done = mlnc("run", *self.arguments(ids), *load, "--save-state", self.state, "-o", self.folder, status=status)
        return done.stderr if status else [np.load(self.folder / f"output_{index}.npy") for index in range(2)]

    def feed(self, counts):
        """What an empty cache gives for its first tokens, in calls of these lengths."""
        self.state.unlink(missing_ok=True)
        ends = itertools.accumulate(counts)
        calls = [self.call(self.ids[end - count : end]) for count, end in zip(counts, ends, strict=True)]
        return [np.concatenate([mixed for mixed, _ in calls], axis=1), calls[-1][1]]

    def expected(self, count, stored=lambda rows: rows):
        rows = self.table[self.ids[:count]].transpose(2, 1, 0, 3)
        key, value = stored(rows[:, -2:-1]), stored(rows[:, -1:])
        mixed = attend(attend(rows[:, :-2], key, value), value, key)
        return [np.float32(mixed.reshape(-1, *mixed.shape[2:])), rows[:, -1].sum(axis=1)]

    def program(self):
        return next((self.folder / "dumps").rglob("*memory-plan*")).read_text()


def attend(query, key, value):
    scores = np.float64(query) @ key.swapaxes(-1, -2) / np.sqrt(query.shape[-1])
    shares = np.tril(np.exp(scores))
    return shares @ value / shares.sum(axis=-1, keepdims=True)


def in_blocks(length, scale_type):
    def stored(rows):
        blocks = rows.reshape(-1, length)
        scales = np.float32(scale_type(np.abs(blocks).max(axis=1, keepdims=True) / np.float32(127)))
        return (np.round(blocks / scales) * scales).reshape(rows.shape)

    return stored


def in_bf16(rows):
    bits = np.ascontiguousarray(rows).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def assert_no_cache_is_whole_elsewhere(decoder):
    """Only the state itself has the shape of a cache, and nothing copies it."""
    functions = decoder.program().split("\nfunction ")[1:]
    assert len(functions) == 2
    for function in functions:
        whole = re.findall(rf"(\w+) (\w+): \w+\[1, \d+, 1, {len(decoder.ids)}, \d+\]", function)
        assert {storage for storage, _ in whole} == {"state"}
        assert not {name for _, name in whole} & set(itertools.chain(*re.findall(r"copy (\w+) -> (\w+)", function)))


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return Decoder(tmp_path_factory.mktemp("decoder"))


@pytest.mark.parametrize("counts", [[150], [1, 2, 8, 9, 43, 1, 1, 3, 81, 1]])
def test_any_split_into_calls_gives_causal_attention(decoder, counts):
    assert_close(decoder.feed(counts), decoder.expected(150))
    assert_no_cache_is_whole_elsewhere(decoder)


@pytest.mark.parametrize("sizes", [{"heads": 1, "group": 1, "size": 7}, {"heads": 1, "group": 10, "size": 80}])
def test_awkward_heads_on_narrow_vectors(tmp_path, sizes):
    baseline = {"x86_64": "x86-64", "aarch64": "generic"}[platform.machine()]
    decoder = Decoder(tmp_path, "--cpu", baseline, sizes={**SMALL, **sizes})
    assert_close(decoder.feed([61, 5, 1]), decoder.expected(67))


@pytest.mark.parametrize(
    ("flags", "policies"),
    [(["-O0"], ""), (["--device", "cuda-sim"], ""), ([], SECOND_ON_CPU), (["-O0"], SECOND_ON_CPU)],
    ids=["plain", "gpu", "both", "both-plain"],
)
def test_caches_are_updated_in_place_everywhere(tmp_path, flags, policies):
    decoder = Decoder(tmp_path, *flags, sizes=SMALL, policies=policies)
    assert_close(decoder.feed([35, 1, 33, 1]), decoder.expected(70))
    assert_no_cache_is_whole_elsewhere(decoder)
    assert "is full" in decoder.call([0], status=1)


@pytest.mark.parametrize(
    ("codec", "stored", "flags", "policies"),
    [
        ("f16", lambda rows: np.float32(np.float16(rows)), [], ""),
        ("bf16", in_bf16, ["-O0"], ""),
        ("q8", in_blocks(32, np.float16), [], ""),
        ("q8", in_blocks(32, np.float16), ["--device", "cuda-sim"], ""),
        ("int8", in_blocks(64, np.float32), [], SECOND_ON_CPU),
    ],
    ids=["f16", "bf16-plain", "q8", "q8-gpu", "int8-both"],
)
def test_cache_in_a_format_holds_rounded_rows_and_is_never_decoded_whole(tmp_path, codec, stored, flags, policies):
    decoder = Decoder(tmp_path, *flags, sizes={**SMALL, "size": 64}, policies=policies + CACHE_IN.format(codec))
    assert_close(decoder.feed([40, 1, 3]), decoder.expected(44, stored))
    assert_no_cache_is_whole_elsewhere(decoder)
    assert not re.search(r"workspace \w+: f32\[1, 2, 1, model_position, 64\]", decoder.program())


def test_state_that_is_replaced_whole_has_a_format_of_its_own(tmp_path):
    policies = CACHE_IN.format("f16").replace("region", "whole")
    decoder = Decoder(tmp_path, "-O0", sizes=SMALL, policies=policies)
    mixed, total = decoder.feed([1, 1])
    first, second = decoder.table[decoder.ids[:2], -1]
    assert_close([mixed], decoder.expected(2)[:1])
    assert_close([total], [np.float16(first) + second], tolerance=0)


def test_format_that_cannot_hold_a_head_is_refused_at_its_line(tmp_path):
    message = mlnc("build", write_package(tmp_path, {**SMALL, "size": 40}, CACHE_IN.format("q8")), status=1).stderr
    assert "synps.toml:11" in message
    assert 'the state "model.first.keys"' in message


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("const Tensor rows =", 'modules.forward<Nn::Position>("position", 1); const Tensor rows =', "advances twice"),
        ("hidden, value, key, span", "hidden, hidden, key, span", "keys and values must be"),
        ('"sum", operations.insert<Functional::Add>(states.at("sum"), added)', '"sum", mixed', "cannot replace it"),
    ],
    ids=["twice", "keys", "replace"],
)
def test_misuse_is_named(tmp_path, old, new, fault):
    (tmp_path / "model.cpp").write_text(SOURCE.read_text().replace(old, new))
    write_package(tmp_path, SMALL, source="model.cpp")
    assert fault in mlnc("build", tmp_path, status=1).stderr


def test_state_that_a_release_saved_is_restored(tmp_path):
    """That file is what three tokens left in this model, at these sizes. Never make it again."""
    decoder = Decoder(tmp_path, "-O0", sizes={"capacity": 4, "heads": 1, "group": 2, "size": 4})
    decoder.state.write_bytes((RELEASED / "decoder.state").read_bytes())
    decoder.table = np.load(RELEASED / "decoder.table.npy")
    decoder.ids = np.arange(4)
    np.save(tmp_path / "table.npy", decoder.table)
    mixed, total = decoder.expected(4)
    assert_close(decoder.call([3]), [mixed[:, 3:], total])


def test_inspect_lists_state_apart_from_what_callers_pass(decoder):
    shown, built = (result_of("inspect", each) for each in (decoder.folder, decoder.artifact))
    for ours, theirs in zip(shown["entrypoints"], built["entrypoints"], strict=True):
        for side in ("inputs", "outputs"):
            assert [port["name"] for port in ours[side]] == [port["name"] for port in theirs[side]]
    assert "model.position.count" in [part["path"] for part in shown["deployment"] if part["kind"] == "state"]


def test_full_cache_says_so_and_still_takes_what_fits(decoder):
    decoder.feed([148])
    message = decoder.call([1, 2, 3], status=1)
    assert "the KV cache of decoder is full" in message
    assert "capacity of 150" in message
    assert_close(decoder.call(decoder.ids[148:])[:1], [decoder.expected(150)[0][:, 148:]])


def test_state_goes_from_the_cpu_to_the_gpu(decoder, tmp_path):
    decoder.feed([20])
    other = Decoder(tmp_path, "--device", "cuda-sim", "-O0")
    other.state.write_bytes(decoder.state.read_bytes())
    assert_close(other.call(other.ids[20:21])[:1], [other.expected(21)[0][:, 20:]])


def test_saved_state_that_does_not_fit_is_refused_with_the_reason(decoder, tmp_path):
    decoder.feed([3])
    saved = decoder.state.read_bytes()
    assert len(saved) < 4 * 2 * 150 * 32 * 4 / 2
    for changed, reason in [
        (b"", "is truncated"),
        (saved[:-1], "is truncated"),
        (saved[:100], "is truncated"),
        (saved + b"\n", "is damaged"),
        (saved[:-50] + bytes([saved[-50] ^ 1]) + saved[-49:], "is damaged"),
        (saved[:8] + b"\3" + saved[9:], "of version 3"),
        (decoder.artifact.read_bytes(), "not a saved state"),
    ]:
        decoder.state.write_bytes(changed)
        assert re.search(f"{re.escape(str(decoder.state))}: .*{reason}", decoder.call([1], status=1))

    other = Decoder(tmp_path, "-O0", sizes=SMALL)
    other.state.write_bytes(saved)
    message = other.call([1], status=1)
    assert '"model.first.keys" as f32 [1, 2, 1, 150, 32]' in message
    assert '"model.first.keys" as f32 [1, 2, 1, 70, 32]' in message


def test_bench_and_verify_cope_with_a_cache_that_fills(decoder):
    decoder.feed([149])
    arguments = [*decoder.arguments(decoder.ids[149:]), "--load-state", decoder.state]
    mlnc("bench", *arguments, "--runs", 3, "--profile", "-o", decoder.folder)
    assert_close([np.load(decoder.folder / "output_0.npy")], [decoder.expected(150)[0][:, 149:]])
    mlnc("bench", decoder.artifact, "--dim", "tokens=150", "--runs", 2)
    verified = result_of("verify", decoder.folder)["outputs"]
    assert {each["entrypoint"] for each in verified} == {"prefill", "decode"}


def test_verify_measures_a_lossy_cache_that_fills(tmp_path):
    report = mlnc("verify", write_package(tmp_path, SMALL, CACHE_IN.format("q8")), "--dtype", "f16").stdout
    assert "model.second" in report


def test_bare_object_keeps_its_state_through_failures_and_survives_garbage(decoder):
    program = decoder.folder / "caller"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{decoder.folder}", "-o", program]
    subprocess.run(["cc", *flags, SOURCE.parent / "caller.c", decoder.folder / "decoder.o"], check=True)
    subprocess.run([program], check=True)
