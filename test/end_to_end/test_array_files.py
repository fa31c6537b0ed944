"""Arrays as NumPy saves them, in each command that reads them."""

import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx_text
import pytest
from command import MLN_RUN, assert_close, build, mlnc, random, result_of

# The inputs are named as Keras names them, so input_1 is a name, and also the second input's number.
GRAPH = "(float[3, 32] input_1, float[3, 32] input_2) => (gap, y) { gap = Sub(input_1, input_2)  y = MatMul(gap, w) }"
A, B, W = random(3, 32), random(3, 32, seed=1), random(32, 32)
OUTPUTS = [A - B, (A - B) @ W]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return onnx_text.save(onnx_text.parse(GRAPH, 21, w=W), tmp_path_factory.mktemp("arrays") / "model.onnx")


@pytest.fixture(scope="module")
def artifact(model):
    return build(model)


@pytest.fixture(autouse=True)
def _in_a_folder_with_both_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", A)
    np.save("b.npy", B)


def given(*files):
    return [word for file in files for word in ("-i", file)]


def check_outputs():
    assert_close([np.load(f"output_{number}.npy") for number in range(2)], OUTPUTS)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_fortran_order_and_big_endian_in_every_format(artifact, version):
    with Path("a.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(A.astype(">f4")), version)
    mlnc("run", artifact, *given("a.npy", "b.npy"))
    check_outputs()


@pytest.mark.parametrize(
    ("save", "unnamed", "named", "inputs"),
    [
        (np.savez, [], {"input_2": B, "input_1": A, "labels": np.arange(3)}, ["x.npz"]),
        (np.savez_compressed, [], {"input_0": A, "input_1": np.asfortranarray(B.astype(">f4"))}, ["x.npz"]),
        (np.savez_compressed, [A, B], {}, ["x.npz"]),
        (np.savez, [B], {}, ["a.npy", "x.npz"]),
        (np.savez, [], {"picture": A}, ["b.npy", "input_1=x.npz"]),
        (np.savez, [], {"input_1": B, "input_2": B}, ["x.npz", "input_1=a.npy"]),
    ],
)
def test_an_archive_gives_inputs_by_name_number_or_order(artifact, save, unnamed, named, inputs):
    save("x.npz", *unnamed, **named)
    mlnc("run", artifact, *given(*inputs))
    check_outputs()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("threshold", [0, A.nbytes + 128], ids=["sizes and offsets", "an offset alone"])
def test_an_archive_is_read_as_it_is_written_beyond_2_gib(artifact, monkeypatch, save, threshold):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", threshold)
    save("x.npz", labels=B, input_1=A, input_2=B)
    with zipfile.ZipFile("x.npz") as archive:
        assert archive.getinfo("input_2.npy").extra.startswith(b"\1\0"), "it has a Zip64 field"
    mlnc("run", artifact, "-i", "x.npz")
    check_outputs()


@pytest.mark.parametrize("command", [["run"], ["bench", "--runs", "1"]])
def test_mln_run_reads_archives(artifact, command):
    np.savez_compressed("x.npz", A, B)
    Path("x.npz").rename("X.NPZ")
    subprocess.run([MLN_RUN, *command, artifact, "-i", "X.NPZ", "-o", "."], check=True)
    check_outputs()


@pytest.mark.parametrize(
    ("unnamed", "named", "message"),
    [
        ([A], {}, 'x.npz has no array for input "input_1"\n  note: it has "arr_0"'),
        ([A, B, A], {}, 'x.npz has no array for input "input_1"'),
        ([], {"input_1": A, "mask": B}, 'x.npz has no array for input "input_2"'),
        ([A.astype(np.float64), B], {}, "it is f64 [3, 32], but the model takes f32 [3, 32]"),
        ([A, np.array([{}])], {}, 'the array "arr_1" of x.npz: its NumPy type "|O"'),
    ],
)
def test_an_archive_that_does_not_fit_is_named(artifact, unnamed, named, message):
    np.savez("x.npz", *unnamed, **named)
    assert message in mlnc("run", artifact, "-i", "x.npz", status=1).stderr


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_is_named(artifact, save):
    save("x.npz", A, B)
    whole = Path("x.npz").read_bytes()
    flipped = whole[:300] + bytes([whole[300] ^ 1]) + whole[301:]
    for content, message in [(whole[:-30], "is truncated"), (flipped, "is damaged"), (b"", "is not a .npz file")]:
        Path("x.npz").write_bytes(content)
        assert f"cannot read x.npz: it {message}" in mlnc("run", artifact, "-i", "x.npz", status=1).stderr


def test_other_zip_files_are_named(artifact):
    for method, member, message in [
        (zipfile.ZIP_BZIP2, "a.npy", "neither stored nor deflated"),
        (zipfile.ZIP_STORED, "data.pkl", "holds no .npy file"),
    ]:
        with zipfile.ZipFile("x.npz", "w", method) as archive:
            archive.write("a.npy", member)
        assert message in mlnc("run", artifact, *given("x.npz", "b.npy"), status=1).stderr


def test_verify_takes_inputs_and_outputs_from_archives(model):
    Path("samples").mkdir()
    np.savez("samples/1.npz", input_1=A, input_2=B, gap=OUTPUTS[0], y=OUTPUTS[1])
    np.savez("samples/2.npz", input_0=B, input_1=A, output_1=-OUTPUTS[1])
    verdict = result_of("verify", model, "--samples", "samples")
    assert verdict["samples"] == ["samples/1.npz", "samples/2.npz"]
    mlnc("verify", model, "-i", "samples/1.npz", "-e", "samples/1.npz")

    np.savez("x.npz", input_1=A, input_2=B, y=-OUTPUTS[1])
    assert not result_of("verify", model, "--samples", "x.npz", status=1)["passed"]
    np.savez("x.npz", input_1=A, input_2=B, why=OUTPUTS[1])
    assert '"why" of x.npz is for no input or output' in mlnc("verify", model, "--samples", "x.npz", status=1).stderr


def test_calibration_is_the_same_from_archives(model):
    def calibrated(*samples, status=0):
        flags = [word for sample in samples for word in ("--calibration", sample)]
        said = mlnc("build", model, "-o", ".", "--dtype", "i8", *flags, status=status).stderr
        return said if status else Path("model.o").read_bytes()

    first, second = np.stack([A, 3 * B]), np.stack([B, A])
    np.save("a.npy", first)
    np.save("b.npy", second)
    expected = calibrated("input_1=a.npy", "input_2=b.npy")
    np.savez_compressed("stack.npz", input_1=np.asfortranarray(first), input_2=second.astype(">f4"))
    assert calibrated("stack.npz") == expected
    assert calibrated("input_1=stack.npz", "input_2=b.npy") == expected
    Path("samples").mkdir()
    for number in range(2):
        np.savez(f"samples/{number}.npz", first[number], second[number])
    assert calibrated("samples") == expected
    assert calibrated("samples/0.npz") != expected

    np.savez("wide.npz", A, B.astype(np.float64))
    assert 'wide.npz: input "input_2" has the wrong type: it is f64' in calibrated("wide.npz", status=1)
