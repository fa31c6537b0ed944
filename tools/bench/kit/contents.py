"""What a kit holds. Each group is one GROUP.tar.xz, with a folder for each artifact."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

CHECKED, TIMED, SUITE = "kernels", "benchmarks", "onnx-suite"  # Other groups are named after their folders of cases.


@dataclass(frozen=True)
class Build:
    """How one artifact came out."""

    error: str | None = None
    tensor_cores: bool = False  # whether its PTX has mma instructions

    def require_success(self) -> None:
        if self.error is not None:
            raise ValueError(f"it was not built: {self.error}")


@dataclass(frozen=True)
class Contents:
    version: str  # of mlnc
    device: str  # as for `mlnc build --device`
    architecture: str
    groups: dict[str, dict[str, Build]]

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    def write(self, kit: Path) -> None:
        (kit / "contents.json").write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, kit: Path) -> Self:
        fields = json.loads((kit / "contents.json").read_text())
        groups = {
            group: {name: Build(**build) for name, build in builds.items()}
            for group, builds in fields.pop("groups").items()
        }
        return cls(**fields, groups=groups)
