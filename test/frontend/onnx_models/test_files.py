"""The ways in which a file stores tensors, and files that are at fault."""

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, run

onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")
Types = onnx.TensorProto

ADD = "g (float[5, 7] x) => (y) { y = Add(x, w) }"


def as_doubles(onnx_case, tensors):
    """What mlnc reads from each tensor."""
    outputs = ", ".join(f"{each.name}_read" for each in tensors)
    case = onnx_case(
        f"g () => ({outputs}) {{ {' '.join(f'{t.name}_read = Cast<to = 11>({t.name})' for t in tensors)} }}"
    )
    with case.edited() as model:
        model.graph.initializer.extend(tensors)
    return run(build(case.path), [])


def test_typed_and_raw_fields_of_every_type(onnx_case):
    names = "FLOAT DOUBLE FLOAT16 BFLOAT16 BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 INT4 UINT4 INT2 UINT2"
    tensors = []
    for name in names.split():
        code = getattr(Types, name)
        values = (np.arange(21) % 4 - 2 * (name[0] != "U")).astype(onnx.helper.tensor_dtype_to_np_dtype(code))
        tensors.append(onnx.helper.make_tensor(f"typed_{name}", code, [3, 7], values))
        tensors.append(onnx.numpy_helper.from_array(values.reshape(3, 7), f"raw_{name}"))
    expected = [onnx.numpy_helper.to_array(each).astype("f8") for each in tensors]
    assert_close(as_doubles(onnx_case, tensors), expected, 0)


def test_every_code_of_the_small_floats(onnx_case):
    sizes = dict.fromkeys(["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT8E8M0"], 256)
    tensors = [
        Types(name=name, data_type=getattr(Types, name), dims=[size], raw_data=bytes(range(256)))
        for name, size in (sizes | {"FLOAT4E2M1": 512}).items()
    ]
    expected = [onnx.numpy_helper.to_array(each).astype("f8") for each in tensors]
    assert_close(as_doubles(onnx_case, tensors), expected, 0)


def test_quantizing_to_four_bits_saturates_there(onnx_case):
    zero = np.array(1, onnx.helper.tensor_dtype_to_np_dtype(Types.INT4))
    graph = "g (float[9] x) => (y) { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"
    onnx_case(graph, s=np.array(0.1, "f4"), z=zero).check([random(9) * 2])


def test_a_widened_type_is_not_computed_with_or_returned(onnx_case):
    codes = np.array([1, 7], onnx.helper.tensor_dtype_to_np_dtype(Types.INT4))
    assert "compute with int4" in onnx_case("g (float[2] x) => (y) { y = CastLike(x, w) }", w=codes).refusal()
    assert "is of type int4" in onnx_case("g () => (y) { y = Identity(w) }", w=codes).refusal()


def sparse_case(onnx_case, indices):
    case = onnx_case(ADD)
    with case.edited() as model:
        parts = onnx.numpy_helper.from_array(random(2), "w"), onnx.numpy_helper.from_array(np.array(indices))
        model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [5, 7]))
    return case


@pytest.mark.parametrize("indices", [[3, 34], [[0, 3], [4, 6]]])
def test_sparse_initializers(onnx_case, indices):
    sparse_case(onnx_case, indices).check([random(5, 7)])


def test_a_sparse_index_is_checked(onnx_case):
    assert "has the index 7" in sparse_case(onnx_case, [[0, 3], [1, 7]]).refusal()


def test_the_forms_of_a_constant(onnx_case):
    onnx_case("""g () => (a, b, c, d, e) {
        a = Constant<value_int = -3>() b = Constant<value_float = 0.1>() c = Constant<value_ints = [1, 2]>()
        d = Constant<value_floats = [0.5, 2.5]>() e = Constant<value = float[0, 2] {}>() }""").check([])


def test_an_initializer_that_is_listed_as_an_input_is_constant(onnx_case):
    onnx_case("g (float[3] w, float[3] x) => (y) { y = Add(x, w) }", w=random(3, seed=1)).check([random(3)])


@pytest.mark.parametrize(
    ("shape", "cause"), [([5, 8], "has 140 bytes"), ([-5, -7], "has the shape"), ([2**40, 2**40], "overflow")]
)
def test_a_shape_that_does_not_fit_the_data(onnx_case, shape, cause):
    case = onnx_case(ADD, w=random(5, 7))
    with case.edited() as model:
        model.graph.initializer[0].dims[:] = shape
    assert cause in case.refusal()


def external_case(onnx_case, **entries):
    case = onnx_case(ADD)
    (case.path.parent / "weights").write_bytes(b"odd" + random(5, 7).tobytes())
    with case.edited() as model:
        tensor = model.graph.initializer.add(name="w", data_type=Types.FLOAT, dims=[5, 7], data_location=Types.EXTERNAL)
        for key, value in ({"location": "weights", "offset": "3"} | entries).items():
            tensor.external_data.add(key=key, value=value)
    return case


def test_external_data_through_the_links_of_a_hub_cache(onnx_case, tmp_path):
    external_case(onnx_case)
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for name, blob in {"model.onnx": "first", "weights": "second"}.items():
        (snapshot / name).symlink_to((tmp_path / name).rename(tmp_path / blob))
    assert_close(run(build(snapshot / "model.onnx"), [random(5, 7)]), [2 * random(5, 7)])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "other"}, "is missing"),
        ({"location": "inner/../../weights"}, "climbs out"),
        ({"location": ""}, "is not a path"),
        ({"offset": "4"}, "too short"),
        ({"offset": str(2**64 - 1), "length": "140"}, "too short"),
        ({"offset": "-1"}, 'the offset "-1"'),
        ({"length": "136"}, "has 136 bytes"),
    ],
)
def test_external_data_at_fault(onnx_case, entries, cause):
    assert cause in external_case(onnx_case, **entries).refusal()


def test_external_data_must_have_a_relative_path(onnx_case, tmp_path):
    assert "absolute path" in external_case(onnx_case, location=str(tmp_path / "weights")).refusal()


def test_inspect_needs_no_external_data(onnx_case):
    assert "Add" in mlnc("inspect", external_case(onnx_case, location="other").path).stdout


def test_a_file_that_is_cut_anywhere_before_its_opsets_is_truncated(onnx_case):
    case = onnx_case(ADD, w=random(5, 7))
    whole = case.path.read_bytes()
    with case.edited() as model:
        model.ClearField("opset_import")
    end_of_graph = case.path.stat().st_size
    for length in [2, 3, 4, 5, 100, end_of_graph - 1, end_of_graph, end_of_graph + 1, len(whole) - 1]:
        case.path.write_bytes(whole[:length])
        assert "is truncated" in case.refusal(), length


@pytest.mark.parametrize("content", [b"\x08\x07 some words", b"\x89PNG\r\n\x1a\n", bytes(64)])
def test_a_file_that_is_no_model(onnx_case, content):
    case = onnx_case(ADD)
    case.path.write_bytes(content)
    assert "is not an ONNX" in case.refusal()


def test_unnamed_unknown_extents_are_distinct(onnx_case):
    case = onnx_case("g (float[1, 1, 1, 1] x) => (float[9] y) { y = Relu(x) }")
    with case.edited() as model:
        extents = model.graph.input[0].type.tensor_type.shape.dim
        extents[0].dim_param = extents[1].dim_param = "?"
        extents[2].dim_value = -1
        extents[3].Clear()
    x = random(2, 3, 4, 5)
    assert_close(run(build(case.path, "--shape", "x=2x3x4x5"), [x]), [np.maximum(x, 0)])
