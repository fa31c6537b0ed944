"""Damaged caches, full disks and killed builds."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

KEPT = {"subject": Path(__file__).parents[1] / "compatibility/kept.onnx"}
FLAGS = ["--dim", "batch=2"]
WARNING = "warning: the cache cannot be written"


def in_own_mounts(script, *arguments):
    """What to put before a command so that the script's mounts are there for it alone."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    trial = [*unshare, "mount", "-t", "tmpfs", "none", "/mnt"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True, check=False).returncode != 0:
        pytest.skip("this test needs to mount in a namespace of its own")
    return [*unshare, "sh", "-ec", f'{script}; shift {len(arguments)}; exec "$@"', "sh", *arguments]


def test_damaged_entries_are_made_again(place):
    place.usage("--clear")
    first = place.build(*FLAGS, **KEPT)
    entries = sorted(place.cache.glob("store-1/[kb]*/*"))
    for damaged in [entries, *([each] for each in entries if each.parent.name == "builds")]:
        for entry in damaged:
            entry.write_bytes(b"?" + entry.read_bytes()[1:-1])
        shutil.rmtree(place.output)
        again = place.build(*FLAGS, **KEPT)
        assert "all outputs" not in again.reused
        assert (again.files, again.messages) == (first.files, "")
    shutil.rmtree(place.output)
    assert place.build(*FLAGS, **KEPT).reused == "all outputs"


def test_a_cache_that_cannot_be_made_is_one_warning(place):
    built = place.build(*FLAGS, **KEPT, MLN_CACHE_DIR=place.weights / "cache")
    assert built.messages.count(WARNING) == 1
    assert built.files == place.compiled(*FLAGS, **KEPT).files


def test_a_dependency_by_git_needs_no_cache(place):
    library, user = place.folder / "library", place.folder / "user"
    for folder in [library, user]:
        folder.mkdir()
    shutil.copy(KEPT["subject"], library)
    (library / "synps.toml").write_text('package.name = "kept"\nbuild.graph.model = "kept.onnx"\n')
    git = ["git", "-C", library, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in [["init"], ["add", "."], ["commit", "--message", "Start"]]:
        subprocess.run([*git, *words], capture_output=True, check=True)
    manifest = 'package.name = "user"\ndependencies.kept.git = "../library"\nentrypoint.package = "kept"\n'
    (user / "synps.toml").write_text(manifest)

    first = place.build(*FLAGS, subject=user)
    assert place.build(*FLAGS, subject=user).reused == "all outputs", "though the first build wrote the lock file"
    without = place.build(*FLAGS, subject=user, MLN_CACHE_DIR=place.weights / "cache")
    assert without.messages.count(WARNING) == 1
    assert without.files["user.mln"] == first.files["user.mln"]
    assert not place.leftovers()


def test_a_read_only_cache_serves_what_it_has(place):
    first = place.build()
    read_only = in_own_mounts('mount --bind -o ro "$1" "$1"', place.cache)
    shutil.rmtree(place.output)
    again = place.build(before=read_only)
    assert (again.reused, again.messages, again.files) == ("1 of 1 packages, all outputs", "", first.files)
    place.write_weights(seed=1)
    changed = place.build(before=read_only)
    assert changed.messages.count(WARNING) == 1
    assert changed.files == place.compiled().files


def test_a_full_cache_is_one_warning(place):
    built = place.build(*FLAGS, **KEPT, before=in_own_mounts('mount -t tmpfs -o size=16k none "$1"', place.cache))
    assert built.messages.count(WARNING) == 1
    assert "No space left" in built.messages
    assert built.files == place.compiled(*FLAGS, **KEPT).files


def test_running_out_of_room_anywhere_leaves_the_earlier_outputs(place):
    earlier = place.build("--emit", "so").files
    place.write_weights(seed=1)
    largest = max(map(len, earlier.values()))
    for is_restored in [False, True]:
        for limit in [1000, largest // 8, largest // 2, largest - 1]:
            failed = place.build("--emit", "so", before=["prlimit", f"--fsize={limit}"], status=1)
            assert failed.files == earlier
            assert not place.leftovers()
        later = place.build("--emit", "so", output=place.folder / "later")
        assert ("all outputs" in later.reused) == is_restored
    assert place.build("--emit", "so").files == place.compiled("--emit", "so").files


def test_no_room_for_the_page_leaves_the_earlier_outputs_and_no_part_of_it(place):
    flags = ["--dump-passes", place.folder / "passes", "--depfile", place.output / "net.d"]
    earlier = place.build(*flags, *FLAGS, **KEPT).files
    page = (place.folder / "passes/index.html").read_bytes()
    cramped = ["prlimit", f"--fsize={len(page) * 9 // 10}"]
    failed = place.build(*flags, "--dim", "batch=3", **KEPT, before=cramped, status=1)
    assert "index.html" in failed.messages
    assert failed.files == earlier
    assert not (place.folder / "passes/index.html").exists()


def test_a_full_disk_for_the_outputs_is_an_error(place):
    place.output.mkdir()
    expected = place.compiled("--emit", "so").files
    # There is room for all but the last file, which the linker writes.
    room = sum(-(-len(data) // 4096) * 4096 for name, data in expected.items() if name.endswith((".o", ".h", ".mln")))
    room += len(expected["net.record.json"]) + 4096
    small = in_own_mounts('mount -t tmpfs -o "size=$2" none "$1"', place.output, room)
    assert "No space left" in place.build("--emit", "so", before=small, status=1).messages
    assert place.build("--emit", "so").files == expected


def test_a_build_that_is_killed_at_any_moment_harms_nothing(place):
    start = time.perf_counter()
    place.build()
    seconds = time.perf_counter() - start
    versions = []
    for seed in range(2):
        place.write_weights(seed)
        versions.append(place.compiled().files)

    kills, moments = 0, 24
    for moment in range(moments):
        place.write_weights(moment % 2)
        if moment % 3 != 0:
            shutil.rmtree(place.cache / "store-1/builds", ignore_errors=True)
        build = place.start_build()
        # Each wait is for a stage, so that the kills spread over the build however fast the machine is.
        for _ in range(moment // 4):
            build.stderr.readline()
        time.sleep(seconds / 50 * (moment % 4))
        build.kill()
        build.communicate()
        kills += build.returncode == -signal.SIGKILL
        for name in versions[0]:
            assert (place.output / name).read_bytes() in (versions[0][name], versions[1][name])
    assert kills > 0

    last = place.build()
    assert (last.files, last.messages) == (versions[1], "")
    assert not place.leftovers()
