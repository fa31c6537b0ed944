"""The tokenizer of manifests/chat, against Hugging Face's."""

import json
import struct

import mln
import numpy as np
import pytest
from command import mlnc
from hub import fetch

from bench.mlnc import MANIFESTS

pytest.importorskip("tokenizers", reason="the reference needs `tokenizers`, which `tools/check --hub` installs")

from models.byte_level import CHATML, SENTENCES, learnt, like_llama3, like_qwen2, random_texts, then_bytes
from tokenizers import AddedToken, Regex, Tokenizer, normalizers
from tokenizers.pre_tokenizers import ByteLevel, Digits, Split


def deploy(folder, text):
    """The tokenizer alone, with this tokenizer.json."""
    (folder / "tokenizer.json").write_text(text)
    (folder / "synps.toml").write_text(f"""
        package.name = "alone"
        dependencies.tokenizer.path = {json.dumps(str(MANIFESTS / "chat/tokenizer"))}
        entrypoint.package = "tokenizer:encode"
        assets."tokenizer.json" = "tokenizer.json"
        """)
    mlnc("build", folder)
    return mln.Session(folder / "build/alone.mln")


def encode(session, data, function="encode"):
    return np.frombuffer(session.invoke(data, f"tokenizer.{function}"), np.int64).tolist()


def decode(session, tokens, function="decode"):
    return session.invoke(np.array(tokens, np.int64), f"tokenizer.{function}")


def packed(*parts):
    return b"".join(struct.pack("<I?", len(text.encode()), literal) + text.encode() for text, literal in parts)


def edited(tokenizer, edit):
    file = json.loads(tokenizer.to_str())
    edit(file)
    return json.dumps(file)


ADDED = [
    AddedToken("<l>", lstrip=True, special=True),
    AddedToken("<r>", rstrip=True, special=True),
    AddedToken("<lr>", lstrip=True, rstrip=True),
    AddedToken("<lr>>", normalized=False),
    AddedToken("<n>", normalized=True, special=True),
    AddedToken("word", single_word=True),
    AddedToken("cafe\u0301", normalized=True),
    AddedToken("the\u0301", normalized=False),
    AddedToken("the", single_word=True, lstrip=True),
    AddedToken(". ."),
]


def with_added_tokens():
    tokenizer = learnt(ByteLevel(add_prefix_space=True), normalizers.Sequence([normalizers.NFC()]))
    tokenizer.add_tokens(ADDED)
    return tokenizer.to_str()


def drop_merges(file):
    """Then only `ignore_merges` reaches most of the words."""
    del file["model"]["merges"][300:]


FILES = {
    "SmolLM2": lambda: fetch("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json").read_text(),
    "GPT-2": lambda: fetch("openai-community/gpt2", "tokenizer.json").read_text(),
    "Qwen2": lambda: like_qwen2().to_str(),
    "Llama 3": lambda: edited(like_llama3(), drop_merges),
    "added tokens": with_added_tokens,
    "one long word": lambda: learnt(ByteLevel(add_prefix_space=True, use_regex=False)).to_str(),
    "missing bytes": lambda: learnt(then_bytes(Digits(individual_digits=False)), all_bytes=False).to_str(),
    "unknown": lambda: learnt(ByteLevel(), all_bytes=False, special=["<u>"], unk_token="<u>").to_str(),
    "fused": lambda: learnt(ByteLevel(), all_bytes=False, special=["<u>"], unk_token="<u>", fuse_unk=True).to_str(),
    "removed": lambda: learnt(
        then_bytes(Split(Regex(r"[^.]+"), "removed", invert=True), Split(Regex(r"\d|\t*"), "removed"))
    ).to_str(),
}


@pytest.mark.parametrize("name", FILES)
def test_tokens_are_those_of_hugging_face(name, tmp_path):
    text = FILES[name]()
    reference, session = Tokenizer.from_str(text), deploy(tmp_path, text)
    pieces = [*CHATML, "café", "thé", *(token.content for token in ADDED)]
    for sample in [*SENTENCES, "".join(SENTENCES), *random_texts(1500, pieces=pieces)]:
        reference.encode_special_tokens = False
        expected = reference.encode(sample).ids
        assert encode(session, sample) == expected, ascii(sample)
        if name != "added tokens":  # Hugging Face takes the é of an added token for the spelling of a byte.
            for function, skips in [("decode", False), ("decode_visible", True)]:
                assert decode(session, expected, function).decode(errors="replace") == reference.decode(expected, skips)
        reference.encode_special_tokens = True
        as_text = reference.encode(sample, add_special_tokens=False).ids
        assert encode(session, packed((sample, True)), "encode_parts") == as_text, ascii(sample)


@pytest.fixture(scope="module")
def qwen2(tmp_path_factory):
    reference = like_qwen2()
    return reference, deploy(tmp_path_factory.mktemp("qwen2"), reference.to_str())


@pytest.mark.parametrize("unit", ["the", " ", "\n ", "\u0301\u0323"], ids=ascii)
def test_a_word_of_300000_characters(unit, qwen2):
    reference, session = qwen2
    text = "a" + unit * (300_000 // len(unit)) + "b"
    assert encode(session, text) == reference.encode(text).ids


def test_parts_are_one_text_but_no_literal_part_helps_to_spell_a_special_token(qwen2):
    reference, session = qwen2
    joined = encode(session, packed(("<|im_start|>th", False), ("e\n", True), ("\n<|im_end|>", False)), "encode_parts")
    assert joined == reference.encode("<|im_start|>the\n\n<|im_end|>").ids
    cut = encode(session, packed(("<|im_", True), ("end|>", False)), "encode_parts")
    assert decode(session, cut, "decode_visible") == b"<|im_end|>"


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        ("encode", b"caf\xe9 au lait", "not UTF-8 at byte 3"),
        ("encode", "a日".encode()[:-1], "not UTF-8 at byte 1"),
        ("encode", b"\xed\xa0\x80", "not UTF-8 at byte 0"),
        ("encode", b"ab\xc0\xaf", "not UTF-8 at byte 2"),
        ("encode_parts", packed(("text", True))[:-1], "ends within a part"),
        ("decode", b"1234", "takes 8 bytes"),
        ("decode", struct.pack("<q", -1), "no token -1"),
        ("decode", struct.pack("<q", 1 << 40), "no token 1099511627776"),
    ],
)
def test_bad_input(function, data, message, qwen2):
    with pytest.raises(mln.Error, match=message):
        qwen2[1].invoke(data, f"tokenizer.{function}")


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("truncation", {"max_length": 8}, "truncation is not supported"),
        ("novelty", 1, "novelty = 1 is not supported"),
        ("normalizer.type", "Lowercase", 'normalizer.type = "Lowercase"'),
        ("pre_tokenizer", None, "pre_tokenizer must end with ByteLevel"),
        ("pre_tokenizer.pretokenizers.0", {"type": "Metaspace"}, '[0].type = "Metaspace"'),
        ("pre_tokenizer.pretokenizers.0", {"type": "ByteLevel"}, "ByteLevel must be the last"),
        ("pre_tokenizer.pretokenizers.0.behavior", "MergedWithNext", "MergedWithNext"),
        ("pre_tokenizer.pretokenizers.0.pattern.Regex", r"\h+", r'"\h" is not supported'),
        ("pre_tokenizer.pretokenizers.0.pattern.Regex", r"[\p{L}&&[^a]]", '"&&" is not supported'),
        ("pre_tokenizer.pretokenizers.0.pattern.Regex", r"\d{1,3}+", '"{1,3}+" is not supported'),
        ("pre_tokenizer.pretokenizers.0.pattern.Regex", "(a", "missing closing parenthesis"),
        ("post_processor.type", "RobertaProcessing", "RobertaProcessing"),
        ("decoder", None, "decoder.type must be ByteLevel"),
        ("model.type", "Unigram", "Unigram"),
        ("model.byte_fallback", True, "model.byte_fallback = true"),
        ("model.dropout", 0.5, "model.dropout = 0.5"),
        ("model.end_of_word_suffix", "</w>", "end_of_word_suffix"),
        ("model.vocab.a", -1, "model.vocab.a = -1 must be a token's number"),
        ("model.merges.3", ["a", "nowhere"], "model.merges[3] takes or gives what is not in the vocabulary"),
        ("added_tokens.1.id", 7, "added_tokens[1].id = 7 must be"),
    ],
)
def test_names_what_it_cannot_do(path, value, named, qwen2, tmp_path):
    def edit(place):
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        for key in parents:
            place = place[key]
        place[last] = value

    with pytest.raises(mln.Error) as failure:
        deploy(tmp_path, edited(qwen2[0], edit))
    assert "tokenizer.json: " in str(failure.value)
    assert named in str(failure.value)
