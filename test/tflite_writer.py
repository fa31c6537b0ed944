"""Writing TFLite and Circle models, and comparing what mlnc makes of them with TFLite's reference kernels."""

import ctypes
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from command import build, refusal, run

REASON = "these tests need LiteRT, which `tools/check --hub` installs"
schema = pytest.importorskip("ai_edge_litert.schema_py_generated", reason=REASON)
litert = pytest.importorskip("ai_edge_litert.interpreter", reason=REASON)
flatbuffers = pytest.importorskip("flatbuffers", reason=REASON)

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


@dataclass(frozen=True)
class Type:
    """An element type, with the scales and zero points of a quantised one."""

    name: str
    scale: object = None
    zero: object = 0
    axis: int = 0

    @property
    def dtype(self):
        return np.dtype("int8" if self.name == "int4" else self.name)

    def __str__(self):
        return self.name


F32, I32, I64, BOOL, RESOURCE = map(Type, ["float32", "int32", "int64", "bool", "resource"])


def coded(name, reach=4.0, zero=-7):
    """A type whose codes go about that far from 0. The zero point counts from the middle, where the type has one."""
    if name == "float32":
        return F32
    if name == "int16":
        return Type(name, reach / 32767)
    return Type(name, reach / 127, zero + (128 if name == "uint8" else 0))


@dataclass(frozen=True)
class Value:
    index: int
    type: Type
    shape: tuple


@dataclass
class Slots:
    """Options that TFLite's schema lacks: a tag, and for each slot a FlatBuffers type and a value."""

    tag: int
    fields: list

    def Pack(self, builder):  # noqa: N802
        builder.StartObject(len(self.fields))
        for slot, (kind, value) in enumerate(self.fields):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()


def table(kind, /, **fields):
    """One of the schema's tables, with fields named as in its file."""
    made = getattr(schema, kind + "T")()
    for name, value in fields.items():
        attribute = re.sub("_(.)", lambda match: match[1].upper(), name)
        assert hasattr(made, attribute), f"{kind} has no {name}"
        setattr(made, attribute, value)
    return made


def options(kind, /, **fields):
    return table(kind + "Options", **fields)


@dataclass
class Graph:
    """A subgraph. Unless `returns` says otherwise, its outputs are the results that nothing reads."""

    model: "Model"
    index: int
    table: object = field(default_factory=lambda: table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[]))
    feed: list = field(default_factory=list)
    steps: dict = field(default_factory=dict)

    def tensor(self, kind, shape=(), name=None, **fields):
        index = len(self.table.tensors)
        made = table("Tensor", name=name or f"t{self.index}_{index}", shape=list(shape), **fields)
        made.type = getattr(schema.TensorType, kind.name.upper())
        if kind.scale is not None:
            scales = np.atleast_1d(kind.scale).tolist()
            zeros = np.broadcast_to(kind.zero, len(scales)).tolist()
            made.quantization = table(
                "QuantizationParameters", scale=scales, zero_point=zeros, quantized_dimension=kind.axis
            )
        self.table.tensors.append(made)
        return Value(index, kind, tuple(shape))

    def values(self, kind, shape):
        """Normal floats, any codes, or small integers."""
        generator = self.model.generator
        if kind.dtype.kind == "f":
            return np.asarray(generator.standard_normal(shape), kind.dtype)
        if kind.scale is None or kind.name == "int4":
            return np.asarray(generator.integers(*((0, 2) if kind == BOOL else (-7, 8)), shape)).astype(kind.dtype)
        limits = np.iinfo(kind.dtype if kind.dtype.itemsize < 4 else np.int8)
        return np.asarray(generator.integers(limits.min + (limits.min < 0), limits.max + 1, shape), kind.dtype)

    def input(self, kind, *shape, data=None, **fields):
        data = self.values(kind, shape) if data is None else np.asarray(data, kind.dtype)
        self.feed.append(data)
        return self.parameter(kind, data.shape, **fields)

    def parameter(self, kind, shape=(), **fields):
        value = self.tensor(kind, shape, **fields)
        self.table.inputs.append(value.index)
        return value

    def constant(self, kind, *shape, data=None, **fields):
        data = self.values(kind, shape) if data is None else np.asarray(data, kind.dtype)
        raw = np.frombuffer(data.tobytes(), np.uint8)
        if kind.name == "int4":
            raw = np.append(raw, np.zeros(raw.size % 2, np.uint8)) & 15
            raw = raw[::2] | raw[1::2] << 4
        self.model.table.buffers.append(table("Buffer", data=raw))
        return self.tensor(kind, shape or data.shape, buffer=len(self.model.table.buffers) - 1, **fields)

    def variable(self, kind, *shape):
        return self.tensor(kind, shape, is_variable=True)

    def operand(self, given):
        """Integers and lists of them stand for constants."""
        if given is None:
            return -1
        return (given if isinstance(given, Value) else self.constant(I32, data=given)).index

    def add(self, name, inputs, settings=None, *, to=None, shape=(), steps=0, label=None, **fields):
        """An operator whose results are of the types `to`, or of that of its first input.

        Codes may be `steps` from the reference. Stored shapes are left empty where both readers infer them.
        """
        kinds = to if isinstance(to, list) else [to or inputs[0].type]
        count = len(self.table.operators)
        names = [label or f"{name}_{kind}_{self.index}_{count}_{i}" for i, kind in enumerate(kinds)]
        results = [self.tensor(kind, shape, text) for kind, text in zip(kinds, names, strict=True)]
        operator = table("Operator", opcode_index=self.model.code(name), **fields)
        operator.inputs = [self.operand(each) for each in inputs]
        operator.outputs = [each.index for each in results]
        kind = type(settings).__name__[:-1]
        if hasattr(schema.BuiltinOptions2, kind):
            operator.builtinOptions2Type, operator.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), settings
        elif settings:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind, None) or settings.tag
            operator.builtinOptions = settings
        self.table.operators.append(operator)
        self.table.outputs = [each for each in self.table.outputs if each not in operator.inputs] + operator.outputs
        self.steps.update(dict.fromkeys(operator.outputs, steps))
        return results if isinstance(to, list) else results[0]

    def returns(self, *values):
        self.table.outputs = [each.index for each in values]

    def compare(self, outputs, expected, tolerance=1e-5):
        """Reports every output that differs, by name. Floats are measured against the largest of their tensor."""
        faults = []
        for index, got, want in zip(self.table.outputs, outputs, expected, strict=True):
            name = self.table.tensors[index].name
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                faults.append(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
                continue
            largest = np.abs(want[np.isfinite(want)].astype(float)).max(initial=0)
            allowed = tolerance * largest if want.dtype.kind == "f" else self.steps.get(index, 0)
            if not np.allclose(got.astype(float), want.astype(float), rtol=0, atol=allowed, equal_nan=True):
                faults.append(f"{name} is off by {np.abs(got.astype(float) - want).max()}, not {allowed}")
        assert not faults, "\n".join(faults)


class Model:
    def __init__(self, folder):
        self.folder = folder
        self.generator = np.random.default_rng(0)
        self.table = table("Model", version=3, operator_codes=[], subgraphs=[], buffers=[table("Buffer")])
        self.is_circle = False
        self.main = self.subgraph()

    def subgraph(self):
        graph = Graph(self, len(self.table.subgraphs))
        self.table.subgraphs.append(graph.table)
        return graph

    def code(self, name):
        """Circle's own operators go by their numbers, and any unknown name is a custom operator."""
        number = name if isinstance(name, int) else getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        self.is_circle |= number < 0
        made = table("OperatorCode", deprecated_builtin_code=min(number, 127), builtin_code=max(number, 0))
        made.version = 2 if name == "BROADCAST_TO" else 1
        made.customCode = name if number == schema.BuiltinOperator.CUSTOM else None
        self.table.operatorCodes.append(made)
        return len(self.table.operatorCodes) - 1

    def save(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), b"CIR0" if self.is_circle else b"TFL3")
        path = self.folder / ("model.circle" if self.is_circle else "model.tflite")
        path.write_bytes(builder.Output())
        return path

    def interpreter(self):
        resolver = litert.OpResolverType.BUILTIN_REF
        return litert.Interpreter(model_content=self.save().read_bytes(), experimental_op_resolver_type=resolver)

    def expected(self, feed, interpreter=None):
        if not interpreter:
            interpreter = self.interpreter()
            for index, array in zip(self.main.table.inputs, feed, strict=True):
                interpreter.resize_tensor_input(index, array.shape)
            interpreter.allocate_tensors()
        for index, array in zip(self.main.table.inputs, feed, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [np.asarray(interpreter.get_tensor(index)) for index in self.main.table.outputs]

    def check(self, *feeds, flags=(), tolerance=1e-5):
        """Builds once, and compares the outputs for each list of inputs, or for those that the graph was given."""
        feeds = feeds or [self.main.feed]
        references = [self.expected(feed) for feed in feeds]
        artifact = build(self.save(), *flags)
        for feed, expected in zip(feeds, references, strict=True):
            self.main.compare(run(artifact, feed), expected, tolerance)

    def check_against(self, *expected):
        self.main.compare(run(build(self.save()), self.main.feed), expected)

    def check_in_turn(self, calls=3, feeds=None):
        """Makes several calls on one state: with each of `feeds`, or else with the graph's inputs, shuffled."""
        feeds = feeds or [[self.shuffled(each) for each in self.main.feed] for _ in range(calls)]
        interpreter = self.interpreter()
        interpreter.allocate_tensors()
        session = Session(self.save())
        for feed in feeds:
            expected = self.expected(feed, interpreter)
            self.main.compare(session.call(feed, expected), expected)

    def shuffled(self, array):
        return self.generator.permutation(array.ravel()).reshape(array.shape)

    def refusal(self, *flags):
        return refusal(self.save(), *flags)


class Session:
    """A model of fixed shapes, loaded as a library so that its state lasts from call to call."""

    ROOM = 1 << 22

    def __init__(self, model):
        self.library = ctypes.CDLL(str(build(model, "--emit", "so").with_suffix(".so")))
        self.context = (ctypes.c_size_t * 10)(80)
        assert self.library.model_init(self.context) == 0
        self.memory = np.zeros(2 * self.ROOM + 64, np.uint8)

    def call(self, inputs, like, entrypoint="forward"):
        outputs = [np.zeros_like(each) for each in like]
        state = -self.memory.ctypes.data % 64 + self.memory.ctypes.data
        lists = [(ctypes.c_void_p * len(each))(*(array.ctypes.data for array in each)) for each in (inputs, outputs)]
        function = getattr(self.library, f"model_{entrypoint}")
        assert function(self.context, None, *lists, ctypes.c_void_p(state), ctypes.c_void_p(state + self.ROOM)) == 0
        return outputs


def per_channel(kind, count, axis=0):
    """The type with a different scale for each channel."""
    return replace(kind, scale=kind.scale * np.linspace(0.6, 1.3, count), axis=axis)
