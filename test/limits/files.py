"""Manifests, records, checkpoints, arrays and artifacts that ask for too much."""

import struct
import tarfile
import zipfile
import zlib

from command import mlnc
from limits.cases import ROOT, beyond, repeated, saved

KERNEL = "kernel k(x: f32[1], output y: f32[1]) { y[0] = x[0] }"
PACKAGE = f"""
[package]
name = "probe"
version = "0.1.0"
[build.graph]
toolchain = "cpp"
sources = ["{ROOT / "test/frontend/checkpoints/probe.cpp"}"]
exports = ["graph"]
"""
GGUF_ARRAY, GGUF_STRING = 9, 8


def manifest(text):
    return ["build", saved("synps.toml", text)]


def steps(text, length=None):
    return ["opt", saved("kernel.ir", KERNEL), "--steps", saved("steps.json", text, length)]


def checkpoint(name, content, length=None):
    """The package is compiled here, so that the refusal finds it in the cache."""
    arguments = manifest(PACKAGE + f'[weights]\npath = "{name}"')
    mlnc(*arguments, status=1)
    saved(name, content, length)
    return arguments


def counted(text):
    return struct.pack("<Q", len(text)) + text.encode()


def gguf(rest=b"", keys=0, tensors=0, length=None):
    return checkpoint("w.gguf", b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + rest, length)


def npy(header, claimed):
    saved("x.npy", b"\x93NUMPY\2\0" + struct.pack("<I", claimed) + header.encode(), claimed + 16)
    return ["opt", saved("kernel.ir", KERNEL), "--run", "-i", "x.npy"]


def deflated_zeros(count):
    """Repeats one block, which is much faster than deflating them all."""
    packer = zlib.compressobj(wbits=-15)
    blocks, rest = divmod(count, 2**20)
    block = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * blocks + packer.compress(bytes(rest)) + packer.flush()


def npz(deflated, claimed):
    """The bytes go in as they are, and both of the member's headers then call them deflated."""
    with zipfile.ZipFile("x.npz", "w") as archive:
        with archive.open("x.npy", "w", force_zip64=True) as file:
            file.write(deflated)
        member = archive.getinfo("x.npy")
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, claimed
        archive.fp.seek(0)
        archive.fp.write(member.FileHeader(zip64=True))
    return ["opt", saved("kernel.ir", KERNEL), "--run", "-i", "x.npz"]


def artifact(metadata, claimed):
    member = tarfile.TarInfo("metadata.json")
    member.size = claimed
    return ["run", saved("a.mln", member.tobuf(tarfile.USTAR_FORMAT) + metadata, claimed + 4096)]


@beyond("manifest_bytes", "synps.toml is too large: 4194305 bytes")
def long_manifest(size):
    return manifest("#" * size)


@beyond("data_nesting", "a key in .*synps.toml is nested too deeply: at least 101 levels")
def dotted_key(_):
    return manifest("a = '''\"'''' # \"\n" + "'b'." * 1_000_000 + "c = 1")


@beyond("data_nesting", "synps.toml is nested too deeply: at least 101 levels")
def nested_lists(size):
    return manifest("a = " + "[" * size + "]" * size)


@beyond("text_bytes", "steps.json is too large: at least 536870913 bytes")
def long_record(size):
    return steps("[", size)


@beyond("text_bytes", r"/dev/zero is too large: at least \d+ bytes")
def endless_text(_):
    return ["opt", "/dev/zero"]


@beyond("data_nesting", "steps.json is nested too deeply: at least 101 levels")
def nested_record(size):
    return steps('["]]\\"]]", ' + "[" * size)


@beyond("json_values", "steps.json is too large: at least 33554433 values")
def wide_record(size):
    return steps(b"[" + b"0," * size)


@beyond("header_bytes", "the header of .*w.safetensors is too large: at least 268435457 bytes")
def safetensors_header(size):
    return checkpoint("w.safetensors", struct.pack("<Q", size) + b"{", size + 8)


@beyond("data_nesting", "the header of .*w.safetensors is nested too deeply: at least 101 levels")
def nested_safetensors(size):
    return checkpoint("w.safetensors", counted('{"w":' * size))


@beyond("data_nesting", "w.json is nested too deeply: at least 101 levels")
def nested_index(size):
    return checkpoint("w.json", "[" * size)


@beyond("rank", 'the rank of "w" in .*w.safetensors is too high: 129 axes')
def safetensors_axes(size):
    header = f'{{"w": {{"dtype": "F32", "shape": [{repeated(0, size)}], "data_offsets": [0, 0]}}}}'
    return checkpoint("w.safetensors", counted(header))


@beyond("header_bytes", r"the header of .*w.gguf is too large: at least \d+ bytes")
def gguf_string(size):
    return gguf(counted("k") + struct.pack("<IQ", GGUF_STRING, size), keys=1, length=size + 100)


@beyond("gguf_keys", "the metadata of .*w.gguf is too large: 65537 keys")
def gguf_key_count(size):
    return gguf(keys=size)


@beyond("gguf_elements", "the metadata of .*w.gguf is too large: at least 16777217 elements")
def gguf_arrays(size):
    return gguf(counted("k") + struct.pack("<IIQIQ", GGUF_ARRAY, GGUF_ARRAY, size - 9, 0, 9), keys=1)


@beyond("gguf_tensors", "w.gguf claims too many tensors: 1048577 tensors")
def gguf_tensor_count(size):
    return gguf(tensors=size)


@beyond("rank", "x.npy: its rank is too high: 129 axes")
def npy_axes(size):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({repeated(1, size)})}}"
    return npy(header, len(header))


@beyond("header_bytes", "x.npy: its header is too large: at least 268435457 bytes")
def npy_header(size):
    return npy("{", size)


@beyond("inflated_bytes", 'x.npz: "x.npy" unpacks to too much: 2147483648 bytes')
def npz_member(size):
    return npz(deflated_zeros(size), size)


@beyond("header_bytes", "metadata.json: it is too large: at least 268435457 bytes")
def artifact_metadata(size):
    return artifact(b"{", size)


@beyond("data_nesting", "metadata.json: it is nested too deeply: at least 101 levels")
def nested_metadata(size):
    return artifact(b"[" * size, size)
