"""Which files each peer is tried on, and with which settings. Conversions are cached, and so are their failures."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench import mlnc
from bench.cached import cached
from bench.machine import cpu_name
from bench.process import CannotRunError
from bench.sets import LARGE
from bench.subject import Subject

HERE = Path(__file__).parent
MOST_CPU_SECONDS = 900  # for a conversion

ONNX_RUNTIME, OPENVINO, LITERT, IREE = "ONNX Runtime", "OpenVINO", "LiteRT", "IREE"
MODULES = {ONNX_RUNTIME: "onnx_runtime", OPENVINO: "open_vino", LITERT: "lite_rt", IREE: "iree_runtime"}
PACKAGES = {ONNX_RUNTIME: "onnxruntime", OPENVINO: "openvino", LITERT: "ai-edge-litert", IREE: "iree-base-runtime"}


@dataclass(frozen=True)
class Environment:
    """One of those that ./run makes."""

    python: Path
    requirements: Path


MAIN, PEERS, CONVERTERS, LITERT_TORCH = (
    Environment(mlnc.CACHE / f"{prefix}venv/bin/python", HERE.parent / f"{prefix}requirements.txt")
    for prefix in ("", "peers-", "converters-", "litert-torch-")
)


def version(peer: str) -> str:
    program = f"import importlib.metadata as m; print(m.version('{PACKAGES[peer]}'))"
    return subprocess.check_output([PEERS.python, "-c", program], text=True).strip()


@dataclass(frozen=True)
class Converter:
    module: str  # of convert/
    suffix: str  # of what it writes
    title: str
    environment: Environment = PEERS

    def run(self, source: Path, case: Path, folder: Path) -> None:
        """Leaves a log in the folder, and a model unless it fails."""
        print(f"converting {case.name}: {self.title}", file=sys.stderr)
        python, target = self.environment.python, folder / f"model{self.suffix}"
        limit = ["prlimit", f"--cpu={MOST_CPU_SECONDS}"]
        command: list[str | Path] = [*limit, python, "-m", f"bench.convert.{self.module}", source, target, case]
        variables = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
        with (folder / "log").open("w") as log:
            if subprocess.call(command, stdout=log, stderr=log, env=variables) != 0:
                target.unlink(missing_ok=True)


FIX_SHAPES = Converter("fix_shapes", ".onnx", "fixed shapes")
FUSE = Converter("fuse_transformer", ".onnx", "transformer optimiser", MAIN)
RELABEL = Converter("circle_to_tflite", ".tflite", "relabelled")
TO_ONNX = Converter("tflite_to_onnx", ".onnx", "tf2onnx", CONVERTERS)
TO_TFLITE = Converter("onnx_to_tflite", ".tflite", "onnx2tf", CONVERTERS)
FROM_TORCH = Converter("torch_to_tflite", ".tflite", "litert-torch", LITERT_TORCH)
TO_IREE = Converter("to_iree", ".vmfb", "iree-compile")
QUANTIZE_ONNX = Converter("quantize_onnx", ".onnx", "QDQ")
QUANTIZE_TFLITE = Converter("quantize_tflite", ".tflite", "ai-edge-quantizer", LITERT_TORCH)
QUANTIZE_OPENVINO = Converter("quantize_openvino", ".xml", "NNCF")


@dataclass(frozen=True)
class Form:
    """A file of the subject's, and what is done to it."""

    source: Path
    converters: tuple[Converter, ...] = ()

    def then(self, converter: Converter) -> "Form":
        return Form(self.source, (*self.converters, converter))

    @property
    def title(self) -> str:
        return self.converters[-1].title if self.converters else self.source.name


@dataclass(frozen=True)
class Variant:
    """One way to run a subject."""

    peer: str
    form: Form
    setting: str = ""

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.form.title, self.setting]))

    def command(self, model: Path) -> list[str | Path]:
        worker = ["-m", "bench.peers.worker", f"bench.peers.{MODULES[self.peer]}"]
        return [PEERS.python, *worker, self.setting, model]


def variants(subject: Subject) -> list[Variant]:
    given = Form(subject.model)
    if (subject.folder / "calibration").is_dir():
        tflite = iree = given.then(FROM_TORCH).then(QUANTIZE_TFLITE)
        onnx, openvino = [given.then(QUANTIZE_ONNX)], [given.then(QUANTIZE_ONNX), given.then(QUANTIZE_OPENVINO)]
    elif subject.model.suffix == ".onnx":
        iree = given.then(FIX_SHAPES)
        tflite = given.then(FROM_TORCH) if subject.name in LARGE else iree.then(TO_TFLITE)
        onnx, openvino = [given, iree], [given, iree]
        if (eager := subject.folder / "eager.onnx").exists():
            onnx += [Form(eager), Form(eager).then(FUSE)]
    else:
        tflite = iree = given.then(RELABEL) if subject.model.suffix == ".circle" else given
        onnx, openvino = [tflite.then(TO_ONNX)], [tflite, tflite.then(TO_ONNX)]
    return [
        *(Variant(ONNX_RUNTIME, form) for form in onnx),
        *(Variant(OPENVINO, form) for form in openvino),
        *(Variant(LITERT, tflite, setting) for setting in ("XNNPACK", "built-in")),
        Variant(IREE, iree.then(TO_IREE)),
    ]


@cache
def file_of(form: Form, subject: Subject, cache_folder: Path) -> Path:
    """Raises CannotRunError if a converter fails."""
    if not form.converters:
        return form.source.resolve()
    source, converter = file_of(Form(form.source, form.converters[:-1]), subject, cache_folder), form.converters[-1]
    recipe = [source, HERE / f"convert/{converter.module}.py", converter.environment.requirements]
    recipe += sorted(subject.folder.glob("calibration/*.npy"))
    folder = cache_folder / "forms" / subject.name / converter.module
    if converter is TO_IREE:
        folder /= cpu_name()
    target = cached(folder, recipe, lambda folder: converter.run(source, subject.folder, folder))
    target /= f"model{converter.suffix}"
    if not target.exists():
        raise CannotRunError.of_log(converter.title, (folder / "log").read_text(errors="replace"))
    return target.resolve()
