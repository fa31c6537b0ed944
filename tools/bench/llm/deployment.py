"""Deploys the language models' packages, and manifests/llama with the formats that llama.cpp uses."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench import mlnc
from bench.llm.subject import CONTEXT, Subject

FORMATS = {"F32": "f32", "F16": "f16", "Q8_0": "q8", "Q4_0": "q4", "Q5_K": "q5k", "Q6_K": "q6k"}

# llama.cpp multiplies Q8_0 and Q4_0 weights by Q8_0 activations, and peer.py asks for an f16 cache.
ACTIVATIONS_AND_CACHE = """
[[policies."model".schemes]]
format = "q8"
scope = "internal"
lifetime = "invocation"

[[policies."model".schemes]]
format = "f16"
scope = "internal"
lifetime = "session"
update = "region"
"""


def quantised(formats: Mapping[str, str]) -> str:
    """Policies with these formats for weights, by path."""
    weights = (f'[[policies."{path}".schemes]]\nformat = "{name}"\n' for path, name in formats.items())
    return "\n".join([ACTIVATIONS_AND_CACHE, *weights])


def write_manifest(
    folder: Path,
    policies: str = "",
    package: str = "llama",
    context: int = CONTEXT,
    weights: Path | None = None,
    application: str | None = None,
) -> Path:
    """Deploys manifests/PACKAGE, or an application that uses it, under the name `model`, and returns the folder."""
    entry = application or package

    def quoted(path: Path) -> str:
        return json.dumps(str(path), ensure_ascii=False)

    tables = [
        '[package]\nname = "model"',
        f"[dependencies]\n{entry} = {{ path = {quoted(mlnc.MANIFESTS / entry)} }}",
        f'[entrypoint]\npackage = "{entry}"',
        f"[packages.{package}]\ncontext = {context}",
        f"[weights]\npath = {quoted(weights)}" if weights else "",
        policies,
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "synps.toml").write_text("\n".join(tables))
    return folder


@dataclass(frozen=True)
class Deployments:
    subject: Subject
    folder: Path

    def build(self, format_name: str) -> mlnc.BuildCost:
        print(f"building {format_name}", file=sys.stderr)
        tensors = {} if format_name == "f32" else self.subject.tensors(format_name)
        formats = {key: FORMATS[tensor.ggml_type] for key, tensor in tensors.items() if tensor.ggml_type != "F32"}
        folder = write_manifest(self.folder / format_name, quantised(formats) if formats else "")
        return mlnc.cold_build_cost(folder, output=folder)

    def artifact(self, format_name: str) -> Path:
        """Builds it, unless this mlnc has already done so from these sources."""
        artifact = self.folder / format_name / "model.mln"
        sources = [Path(mlnc.PROGRAM), Path(__file__), *(mlnc.MANIFESTS / "llama").rglob("*")]
        if not artifact.exists() or any(source.stat().st_mtime > artifact.stat().st_mtime for source in sources):
            self.build(format_name)
        return artifact
