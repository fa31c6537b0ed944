"""Writes a Llama-family model of transformers as llama.cpp's converter would, without the tokenizer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from bench.tensors import Array

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}


def tensor_name(architecture: gguf.MODEL_ARCH, layers: int, key: str) -> str:
    """GGUF's name for a key of transformers."""
    name = gguf.get_tensor_name_map(architecture, layers).get_name(key, try_suffixes=(".weight", ".bias"))
    if name is None:
        raise ValueError(f"GGUF has no name for {key}")
    return name


def write(
    model: Any,
    path: Path,
    matrices: gguf.GGMLQuantizationType = gguf.GGMLQuantizationType.F32,
    integers: Mapping[str, int] | None = None,
) -> None:
    """`integers` are further metadata."""
    config = model.config
    architecture = ARCHITECTURES[config.model_type]
    head_size = model.model.layers[0].self_attn.head_dim
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    _add_sizes(writer, config, head_size)
    _add_rotary(writer, model, head_size)
    for key, value in (integers or {}).items():
        writer.add_uint32(key, value)
    for key, parameter in model.named_parameters():  # A tied head is not among them.
        values = parameter.detach().numpy()
        if architecture == gguf.MODEL_ARCH.LLAMA and (".q_proj." in key or ".k_proj." in key):
            values = _interleave(values, head_size)
        kind = matrices if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        name = tensor_name(architecture, config.num_hidden_layers, key)
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleave(rows: Array, head_size: int) -> Array:
    """llama.cpp's Llama rotates neighbouring elements of a head, and transformers' one element from each half."""
    return rows.reshape(-1, 2, head_size // 2, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def _add_sizes(writer: gguf.GGUFWriter, config: Any, head_size: int) -> None:
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _add_rotary(writer: gguf.GGUFWriter, model: Any, head_size: int) -> None:
    rope = model.config.rope_parameters
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "llama3":
        # This scaling has no metadata: a tensor holds what each frequency is divided by.
        plain = float(rope["rope_theta"]) ** -(np.arange(0, head_size, 2) / head_size)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32))
    elif rope["rope_type"] != "default":
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope["rope_type"]))
        writer.add_rope_scaling_factor(rope["factor"])
    if rope["rope_type"] == "yarn":
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])
