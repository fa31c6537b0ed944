"""A lock file that an earlier release wrote must go on pinning its commit.

It pins the first of the two commits that `repository` makes. Their hashes are the same wherever they are made.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command import mlnc

HERE = Path(__file__).parent
MANIFEST = """
package.name = "app"
dependencies.kept = { git = "../kept", version = "1" }
entrypoint.package = "kept"
"""


def repository(folder):
    """Its model file is there in v1.0.0, and gone in v1.1.0."""
    identity = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": "2000-01-01T00:00:00Z"}
    environment = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=folder, env={"PATH": os.environ["PATH"], **environment}, check=True)

    folder.mkdir()
    (folder / "synps.toml").write_text('package.name = "kept"\nbuild.graph.model = "kept.onnx"\n')
    shutil.copyfile(HERE / "kept.onnx", folder / "kept.onnx")
    git("init", "--quiet", "--object-format=sha1")
    for tag in ["v1.0.0", "v1.1.0"]:
        git("add", "--all")
        git("commit", "--quiet", "--message", tag)
        git("tag", tag)
        (folder / "kept.onnx").unlink(missing_ok=True)


@pytest.mark.parametrize("lock", sorted(HERE.glob("*/synps.lock")), ids=lambda path: path.parent.name)
def test_lock_pins_as_it_did(lock, tmp_path, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    repository(tmp_path / "kept")
    app = tmp_path / "app"
    app.mkdir()
    (app / "synps.toml").write_text(MANIFEST)
    assert 'cannot find the file "kept.onnx"' in mlnc("inspect", app, status=1).stderr
    shutil.copyfile(lock, app / "synps.lock")
    assert json.loads(mlnc("inspect", app, "--json").stdout)["entrypoints"]
    assert (app / "synps.lock").read_bytes() == lock.read_bytes()
