"""Paths and names stay text, whatever characters they have: none is run, read as an option, or compiled."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, mlnc, random, result_of

# As a shell's words, this would make the file "hit".
FOLDER = "-é 語 'a' \"b\" $(touch hit) `touch hit`; #%,=&*@"
# "@@" becomes two bytes that are not UTF-8. As code of any kind, the name would put "hit" at the start of a line.
NAME = 'é */ "); ??/\\\nhit\r\n#error hit\n.error "hit" // </script> {} %s @@'


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})


def put_in_hub_cache(cache, weights):
    """As the hub's client does: a link to a blob, whose name has no extension."""
    repository = cache / "models--owner--net"
    for part in ("blobs", "refs", "snapshots/abc"):
        (repository / part).mkdir(parents=True)
    shutil.move(weights, repository / "blobs/0123")
    (repository / "snapshots/abc/model.safetensors").symlink_to("../../blobs/0123")
    (repository / "refs/main").write_text("abc")


def test_an_application_builds_with_every_folder_oddly_named(tmp_path, monkeypatch):
    top = tmp_path / FOLDER
    for variable in ("MLN_CACHE_DIR", "TMPDIR"):
        (top / variable).mkdir(parents=True)
        monkeypatch.setenv(variable, str(top / variable))
    monkeypatch.chdir(top)
    net = top / FOLDER / "net"
    mlnc("new", net, "--application")
    put_in_hub_cache(top / "another disk", net / "weights.safetensors")
    (top / "hub").symlink_to("another disk")
    monkeypatch.setenv("HF_HUB_CACHE", str(top / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    (net / "src").rename(net / FOLDER)
    manifest = (net / "synps.toml").read_text()
    (net / "synps.toml").write_text(manifest.replace('"src/', json.dumps(FOLDER + "/")[:-1]))
    (net / "labels.txt").write_bytes(b"large\r\nrising\r\n")
    git("init", "--quiet", net)
    git("-C", net, "add", ".")
    git("-C", net, "commit", "--quiet", "--message", "net")
    Path("synps.toml").write_text(
        f"""package.name = "app"
        entrypoint.package = "net"
        weights.hub = "owner/net"
        dependencies.net.git = {json.dumps(f"./{FOLDER}/net")}"""
    )

    for _ in range(2):  # The second reads the lock file and the cache.
        mlnc("build", f"--output={FOLDER}")
    answer = mlnc("run", top / FOLDER / "app.mln", "--text", "1 2 3", "--json").stdout
    assert json.loads(answer)["text"] == "large"
    assert not list(tmp_path.rglob("hit"))


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Every name in it is odd. Its folder's is in Latin-1, and has what a Makefile cannot spell."""
    onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")
    make, float32 = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        make.make_node("MatMul", [f"x{NAME}", f"w{NAME}"], [f"t{NAME}"], name=f"/{NAME}/MatMul"),
        make.make_node("Softmax", [f"t{NAME}"], [f"y{NAME}"], name=NAME),
    ]
    x, y = (make.make_tensor_value_info(role + NAME, float32, ["n" + NAME.replace("@@", ""), 4]) for role in "xy")
    weight = onnx.numpy_helper.from_array(np.eye(4, dtype=np.float32), f"w{NAME}")
    proto = make.make_model(make.make_graph(nodes, NAME, [x], [y], [weight]), producer_name=NAME, doc_string=NAME)
    proto.opset_import[0].version = 21

    folder = tmp_path / os.fsdecode(FOLDER.encode() + b"\xe9:\\\n")
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "*é\n.onnx").write_bytes(proto.SerializeToString().replace(b"@@", b"\xff\xfe"))
    return [folder / "*é\n.onnx", "--dim", f"n{NAME.replace('@@', '')}=1..3"]


@pytest.mark.parametrize("device", ["local", "cuda"])
def test_no_name_becomes_code(model, device):
    mlnc("build", *model, "--device", device, "--emit", "ll,asm,so", "--dump-passes", "dumps", "-o", "out")
    texts = [file for file in Path().glob("*/**/*.*") if file.suffix not in {".o", ".so", ".mln"} and file.is_file()]
    assert {".h", ".s", ".ll", ".dot", ".html", ".ir", ".json"} <= {file.suffix for file in texts}
    assert any(file.suffix == ".ptx" for file in texts) == (device == "cuda")
    for file in texts:
        assert not re.search(rb"(^|[\r\n])(hit|#error hit|\.error)", file.read_bytes()), file
        if file.suffix in {".h", ".s"}:
            subprocess.run(["clang-22", "-w", "-trigraphs", "-c", file, "-o", "checked"], check=True)
        if file.suffix == ".json":
            json.loads(file.read_bytes())
    assert b"</script> {" not in Path("dumps/index.html").read_bytes()


def test_every_command_answers_in_json_about_odd_names(model):
    here, x = Path.cwd(), random(2, 4)
    np.savez(here / "x.npz", x)
    artifact, inputs = here / "net.mln", ["-i", here / "x.npz"]
    for command in (
        ["build", *model, "--name", "net", "-o", here],
        ["verify", *model, "--samples", here / "x.npz"],
        ["cost", *model],
        ["inspect", model[0]],
        ["inspect", artifact],
        ["bench", artifact, *inputs, "--runs", 1, "--profile", "--trace", here / "trace.json"],
        ["run", artifact, *inputs, "-o", here],
    ):
        assert result_of(*command), command
    json.loads((here / "trace.json").read_bytes())
    assert_close([np.load(here / "output_0.npy")], [np.exp(x) / np.exp(x).sum(1, keepdims=True)])
