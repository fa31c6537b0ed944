"""Texts in many scripts, and byte-level tokenizers that the `tokenizers` library learns from them."""
# ruff: noqa: RUF001

import random
import unicodedata
from functools import cache

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SENTENCES = [
    "The compiler wasn't late; they'll say it's early, I'M sure WE'VE seen that he'd've known.",
    "Où était la forêt ? Die Straße führt über żółte pola, và những con đường đẹp. İstanbul'ſ ǅ ﬁn",
    "模型把文字切成词元，然后逐个生成。今日は天気がいいですね、カタカナとｶﾀｶﾅ。한국어 문장도 있습니다.",
    "النَّمُوذَجُ يكتب جملة قصيرة، في عام ٢٠٢٤ و۱۴۰۳. שָׁלוֹם, המודל כותב משפט קצר.",
    "मॉडल एक छोटा वाक्य लिखता है, क़लम से, १२३४ बार। แบบจำลองเขียนประโยคสั้น ๆ ที่น้ำ ๑๒๓",
    "Модель пишет короткую строку: ёж, їжак, ЪЫЬ. Το μοντέλο γράφει μία πρότασης.",
    "👩\u200d👩\u200d👧\u200d👦 and 👍🏽, 🇳🇴🇯🇵, 1\ufe0f\u20e3 ❤\ufe0f\u200d🔥!!",
    "e\u0301 a\u0323\u0302 a\u0302\u0323 \u0301alone \u212b \u1100\u1161\u11a8 \uac00\u11a7 \u0344 Z\u0351\u036b\u0343",
    "12345678 3.14159 1,000,000 x2y ½ Ⅷ ² ④ 〇 １２３ 𝟙𝟚",
    "a\u00a0b\u2003\u2003c\u3000d\u200be\u180e \u180e\u180ef\u2028g\u0085 h\x1c \x1fi\ufeff\x0b\x0c j\x00k\x04\x7f",
    "one\r\ntwo\r\n\r\n  three\n\n\n\tfour \r five   \n ",
    "for (int i = 0; i < n; ++i) {\n    sum += x[i]->y;  // TODO\n}\n\ndef f(*a, **k):\n\treturn {'a': \"b\"}\n",
    "<|im_start|>user\nHi<|im_end|>\n<|im_end <|endoftext|><|endoftext|> <|begin_of_text|>x",
    "",
    " ",
    "\n leading and trailing  ",
]

CHATML = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def words(digits):
    """How Qwen2 cuts text, and with runs of digits, Llama 3."""
    ways = [r"(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?\p{L}+", digits, r" ?[^\s\p{L}\p{N}]+[\r\n]*"]
    return Regex("|".join([*ways, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"]))


def then_bytes(*steps):
    return pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


def learnt(pre_tokenizer, normalizer=None, size=1500, all_bytes=True, special=(), **model):
    tokenizer = Tokenizer(models.BPE(**model))
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, pre_tokenizer, decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet() if all_bytes else []
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=list(special), show_progress=False
    )
    tokenizer.train_from_iterator([*SENTENCES, *random_texts(100, seed=99)] if all_bytes else SENTENCES, trainer)
    return tokenizer


def like_qwen2(size=1500):
    tokenizer = learnt(then_bytes(pre_tokenizers.Split(words(r"\p{N}"), "isolated")), normalizers.NFC(), size)
    tokenizer.add_special_tokens(CHATML)
    tokenizer.post_processor = processors.ByteLevel()
    return tokenizer


def like_llama3():
    tokenizer = learnt(then_bytes(pre_tokenizers.Split(words(r"\p{N}{1,3}"), "isolated")), ignore_merges=True)
    tokenizer.add_special_tokens([start := "<|begin_of_text|>"])
    template = processors.TemplateProcessing(f"{start} $A", special_tokens=[(start, tokenizer.token_to_id(start))])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


@cache
def characters():
    """By category, those of Unicode 3.2, which all libraries know, and the later ones that are in no way combined."""
    groups = {}
    for character in map(chr, range(0x20000)):
        category = unicodedata.category(character)
        is_old = unicodedata.ucd_3_2_0.category(character) != "Cn"
        is_plain = category[0] != "M" and not unicodedata.decomposition(character)
        if category not in ("Cn", "Cs") and (is_old or is_plain):
            groups.setdefault(category, []).append(character)
    return list(groups.values())


def random_texts(count, seed=0, pieces=()):
    """Characters of every category, among blanks, contractions, words and the pieces given."""
    generator = random.Random(seed)
    common = [" ", " ", "  ", "\n", "\r\n", "\t", "'s", "'LL", "'", "e", "the", "7", "42", ".", "_", *pieces]

    def piece():
        return generator.choice(common if generator.random() < 0.5 else generator.choice(characters()))

    return ["".join(piece() for _ in range(generator.randrange(1, 30))) for _ in range(count)]
