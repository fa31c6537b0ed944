import numpy as np
from tflite_writer import BOOL, F32, I32, I64, RELU, RELU6, RELU_N1_TO_1, Type, coded, options


def every_code(graph, kind, positive=False):
    if kind == F32:
        values = np.linspace(-9, 9, 37)
        return graph.input(kind, data=np.abs(values) + 0.1 if positive else values)
    limits = np.iinfo(kind.dtype)
    least = kind.zero + 1 if positive else limits.min
    return graph.input(kind, data=np.arange(least, limits.max + 1, 1 if limits.bits == 8 else 7))


def test_arithmetic(model, graph, mode):
    a, b = graph.input(coded(mode, 4), 3, 7, 17), graph.input(coded(mode, 2.3, 20), 7, 1)
    like_a, result = graph.input(a.type, 17), coded(mode, 5.1, 3)
    for activation in (0, RELU, RELU_N1_TO_1, RELU6):
        for name in ("Add", "Sub", "Mul"):
            graph.add(name.upper(), [a, b], options(name, fused_activation_function=activation), to=result)
    divisor = graph.input(b.type, data=b.type.zero + np.array([[-90], [-40], [25], [31], [60], [77], [100]]))
    graph.add("DIV", [a, divisor], options("Div"), to=coded(mode, 5000 if mode == "int16" else 9), steps=1)
    if mode in ("float32", "int8"):
        graph.add("SQUARED_DIFFERENCE", [a, b], to=coded(mode, 30))
    graph.add("MAXIMUM", [a, like_a])
    graph.add("MINIMUM", [a, like_a])
    model.check()


def test_zeros_whose_scale_is_zero(model, graph):
    """The converter writes these for biases, though its interpreter rejects them."""
    graph.add("ADD", [graph.input(coded("int16"), 17), graph.constant(Type("int16", 0.0), data=np.zeros(17))])
    model.check_against(graph.feed[0])


def test_comparisons_and_choices(model, graph, mode):
    a = graph.input(coded(mode, 4), 3, 7, 17)
    b = graph.input(a.type if mode == "int16" else coded(mode, 2.3, 20), 17)
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        if mode != "int16" or name in ("LESS", "GREATER_EQUAL"):
            graph.add(name, [a, b], to=BOOL)
    other = graph.input(a.type, 3, 7, 17)
    graph.add("SELECT", [graph.input(BOOL, data=[1, 0, 1]), a, other], to=a.type)
    graph.add("SELECT_V2", [graph.input(BOOL, 7, 1), a, other], to=a.type)
    model.check()


def test_codes_of_16_bits_are_compared_as_the_numbers_that_they_stand_for(model, graph):
    """TFLite's EQUAL takes all within 1/256 for equal, and its LESS ignores the scales."""
    a = graph.input(Type("int16", 1e-4), data=[2, 3, 4, -32768])
    graph.add("EQUAL", [a, graph.input(a.type, data=[3, 3, 3, 32767])], to=BOOL)
    graph.add("LESS", [a, graph.input(Type("int16", 3e-4), data=[1, 0, 1, -10000])], to=BOOL)
    model.check_against(np.array([False, True, False, False]), np.array([True, False, False, True]))


def test_activations(model, graph, mode):
    x = every_code(graph, coded(mode, 8.3))
    for name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"):
        if mode != "int16" or name in ("RELU", "RELU6"):
            graph.add(name, [x], to=coded(mode, 7, -30))
    graph.add("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3), to=coded(mode, 7, -30))
    unit = {"int8": Type(mode, 1 / 256, -128), "uint8": Type(mode, 1 / 256), "int16": Type(mode, 1 / 32768)}
    signed = {"int8": Type(mode, 1 / 128), "uint8": Type(mode, 1 / 128, 128), "int16": unit["int16"]}
    graph.add("LOGISTIC", [x], to=unit.get(mode), steps=mode == "int16")
    graph.add("TANH", [x], to=signed.get(mode), steps=mode == "int16")
    for approximate in (False, True):
        graph.add("GELU", [x], options("Gelu", approximate=approximate), to=coded(mode, 9), steps=1)
    if mode != "int16":
        graph.add("HARD_SWISH", [x], to=coded(mode, 6, -50), steps=1)
        slopes = graph.constant(coded(mode, 1, 5), 1, 1, 5)
        graph.add("PRELU", [graph.input(x.type, 2, 3, 7, 5), slopes], to=coded(mode, 7))
    if mode in ("float32", "int8"):
        graph.add("ELU", [x], to=coded(mode, 6, -50))
    model.check()


def test_functions(model, graph):
    for mode in ("float32", "int8", "int16"):
        x, positive = every_code(graph, coded(mode, 3)), every_code(graph, coded(mode, 9, -100), positive=True)
        graph.add("ABS", [x], to=coded(mode, 2.5, -100))
        graph.add("EXP", [x], to=coded(mode, 15, -120), steps=1)
        graph.add("LOG", [positive], to=coded(mode, 4), steps=1)
        graph.add("RSQRT", [positive], to=coded(mode, 5, -100), steps=1)
        graph.add("SQRT", [positive], to=coded(mode, 3, -100), steps=1)
    x, y = every_code(graph, F32), graph.input(F32, 37)
    for name in ("NEG", "SQUARE", "SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN", "ZEROS_LIKE"):
        graph.add(name, [x])
    for name in ("ATAN2", "FLOOR_DIV", "FLOOR_MOD"):
        graph.add(name, [x, y])
    graph.add("ADD_N", [x, y, x])
    graph.add("POW", [every_code(graph, F32, positive=True), y])
    graph.add("FAKE_QUANT", [y], options("FakeQuant", min=-1.1, max=0.8, num_bits=5))
    graph.add("BUCKETIZE", [x], options("Bucketize", boundaries=[-3.0, 0.5, 0.7, 8.0]), to=I32)
    model.check()


def test_plain_integers_and_bools(model, graph):
    a, b = graph.input(I32, 5, 7), graph.input(I32, data=[1, -2, 3, -4, 5, -6, 7])
    for name in ("ADD", "SUB", "MUL", "DIV"):
        graph.add(name, [a, b], options(name.title(), fused_activation_function=RELU6))
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "SQUARED_DIFFERENCE", "BITWISE_XOR"):
        graph.add(name, [a, b])
    graph.add("POW", [a, [0, 1, 2, 3, 4, 5, 6]])
    graph.add("RIGHT_SHIFT", [a, [0, 1, 2, 3, 31, 40, -1]])
    graph.add("ADD", [graph.input(I64, 3), graph.input(I64)], options("Add"))
    for name in ("ABS", "NEG", "SIGN"):
        graph.add(name, [a])
    p, q = graph.input(BOOL, 5, 7), graph.input(BOOL, 7)
    graph.add("LOGICAL_AND", [p, q])
    graph.add("LOGICAL_OR", [p, q])
    graph.add("LOGICAL_NOT", [p])
    model.check()


def test_conversions(model, graph):
    x = graph.input(F32, data=np.arange(-300, 300) / 64)
    kinds = [Type("int8", 1 / 32, -7), Type("uint8", 0.021, 99), Type("int16", 1e-4)]
    for kind in kinds:
        graph.add("QUANTIZE", [x], to=kind)
        graph.add("DEQUANTIZE", [every_code(graph, kind)], to=F32)
    for source, target in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2)]:
        graph.add("QUANTIZE", [every_code(graph, kinds[source])], to=kinds[target])
    graph.add("QUANTIZE", [every_code(graph, kinds[2])], to=Type("int32", 3e-6))
    channels = Type("int8", [0.1, 0.02, 0.03], [1, -5, 9], axis=1)
    graph.add("QUANTIZE", [graph.input(F32, 2, 3, 5)], to=channels, shape=(2, 3, 5))
    graph.add("DEQUANTIZE", [graph.constant(channels, 2, 3, 5)], to=F32)
    graph.add("DEQUANTIZE", [graph.constant(Type("float16"), 3, 5)], to=F32)
    graph.add("DEQUANTIZE", [graph.constant(Type("int4", 0.3), 3, 5)], to=F32)
    for kind in (I32, I64, BOOL, Type("int16")):
        graph.add("CAST", [x], to=kind)
    graph.add("CAST", [every_code(graph, kinds[1])], to=F32)
    graph.add("BITCAST", [x], to=I32)
    graph.add("BITCAST", [graph.input(I32, 3)], to=Type("int16"))
    model.check()
