"""`mlnc run` and `mlnc bench` on an application."""

import json
import os
import pty
import signal
import subprocess
import tty

import numpy as np
import pytest
from command import assert_close, mlnc, random, read_terminal, result_of, run

from bench.mlnc import PROGRAM


def answer(artifact, *flags, given=b""):
    done = subprocess.run([PROGRAM, "run", artifact, *flags], input=given, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def complaint(artifact, *flags, status=1):
    return mlnc("run", artifact, *flags, status=status).stderr


def start(artifact, *flags):
    return subprocess.Popen(
        [PROGRAM, "run", artifact, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    )


def on_terminal(artifact, text):
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    subprocess.run([PROGRAM, "run", artifact, "--text", text], stdout=terminal, check=True)
    os.close(terminal)
    return read_terminal(screen).decode()


def test_the_answer_is_printed_once(application):
    assert answer(application, "--text", "echo é\x1b[2J") == "é\x1b[2J".encode()
    assert answer(application, "--text", "spell abc") == b"abc"
    for returned in ("words", "", "-5", "--json", "[a,b]", "{}", "--text="):
        assert answer(application, "--text", returned) == returned.encode()
    assert answer(application) == answer(application, "--text=", "--check-weights") == b""


def test_bytes_come_from_a_file_or_standard_input(application, graphless, tmp_path):
    picture = tmp_path / "size=2.jpg"
    picture.write_bytes(bytes(range(256)) * 1000)
    assert answer(application, "-i", picture) == answer(graphless, "--input", picture) == picture.read_bytes()
    for flag in ("--text", "-i"):
        assert answer(application, flag, "-", given=picture.read_bytes()) == picture.read_bytes()
    assert answer(application, "--entrypoint", "text.reverse", "--text", "abc") == b"cba"


def test_a_terminal_gets_whole_harmless_characters(application):
    assert on_terminal(application, "spell é🙂\x1b[2J\u009b\r\n") == "é🙂\\x1b[2J\\xc2\\x9b\\x0d\n"
    assert on_terminal(application, b"spell a\xe8\xaa") == "a\\xe8\\xaa\n"
    assert on_terminal(application, "returned\a") == "returned\\x07\n"


def test_json_and_files_have_what_is_returned(application, tmp_path):
    result = json.loads(answer(application, "--text", "spell é", "--json"))
    assert result | {"cpu": ""} == {"text": "é", "pieces": 2, "output": "spelt", "output_bytes": 5, "cpu": ""}
    file = tmp_path / "out" / "output_0.bin"
    assert answer(application, "--text", "spell abc", "-o", file.parent) == b"abc"
    assert file.read_bytes() == b"spelt"
    assert answer(application, "--text", b"\xff", "-o", file.parent) == f"{file}: 1 byte\n".encode()
    assert file.read_bytes() == b"\xff"


def test_state_goes_on_from_command_to_command(application, tmp_path):
    state = tmp_path / "state"
    both = ["--load-state", state, "--save-state", state]
    assert answer(application, "--text", "add", "--set", "step=5", "--save-state", state) == b"sum: 5"
    assert answer(application, "--text", "add", *both) == b"sum: 10"
    np.save(tmp_path / "amount.npy", np.float32(100))
    answer(application, "--entrypoint", "model.add", "-i", tmp_path / "amount.npy", "-o", tmp_path, *both)
    assert "no, thanks" in complaint(application, "--text", "refuse no, thanks", "--set", "step=1000", *both)
    assert answer(application, "--text", "add", *both) == b"sum: 115"
    assert answer(application, "--text", "value step", "--set", "step=a=b", *both) == b"a=b"
    assert answer(application, "--text", "value turns", *both) == b"5"
    mlnc("bench", application, "--entrypoint", "add", "--load-state", state)


def test_state_is_saved_through_a_link_and_into_a_pipe(application, tmp_path):
    state, link, pipe = (tmp_path / name for name in ("state", "link", "pipe"))
    state.touch()
    link.symlink_to(state)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for file in (link, pipe):
            answer(application, "--text", "add", "--set", "step=5", "--save-state", file)
        assert reader.read() == state.read_bytes()
    assert link.is_symlink()
    assert pipe.is_fifo()
    assert answer(application, "--text", "add", "--load-state", link) == b"sum: 10"


def test_limits_end_the_call(application):
    assert "deadline" in complaint(application, "--text", "spin", "--deadline", "0.02")
    assert "memory" in complaint(application, "--text", "hoard", "--memory-limit", "16MiB")
    assert answer(application, "--text", "hoard", "--memory-limit", "64MB") == b"hoard"
    for flag, value in [("--deadline", "0"), ("--deadline", "nan"), ("--memory-limit", "-1"), ("--memory-limit", "0")]:
        assert flag in complaint(application, flag, value, status=2)


def test_pieces_arrive_at_once_and_ctrl_c_cancels(application, tmp_path):
    with start(application, "--text", "spin", "--save-state", tmp_path / "state") as process:
        assert process.stdout.readline() == b"spinning\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"error: the call was cancelled\n")
    assert process.returncode == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("saves", [False, True])
def test_a_closed_pipe_is_quiet_unless_something_is_lost(application, tmp_path, saves):
    with start(application, "--text", "chatter", *["--save-state", tmp_path / "state"] * saves) as process:
        assert process.stdout.readline() == b"more\n"
        process.stdout.close()
        message = b"error: standard output was closed early, so the state is not saved\n"
        assert (process.wait(timeout=60), process.stderr.read()) == ((1, message) if saves else (0, b""))


def test_arrays_go_to_an_applications_graph(application):
    table, ids = random(7, 3), np.int64([4, 0])
    assert_close(run(application, [table, ids]), [table[ids], table[ids] ** 2])


def test_text_goes_only_to_a_graph_of_bytes(graph_only):
    message = complaint(graph_only, "--text", "twenty bytes of text")
    assert "no application" in message
    assert 'input 1 is "ids", i64 [count]' in message
    assert answer(graph_only, "--entrypoint", "same_u8", "--text", "abc") == b"abc"


def test_misuse_is_explained(application, graph_only, tmp_path):
    assert "excludes" in complaint(application, "--text", "a", "-i", "b", status=2)
    assert "one input" in complaint(application, "-i", "a.jpg", "-i", "b.jpg")
    assert "absent.jpg" in complaint(application, "-i", tmp_path / "absent.jpg")
    assert "write NAME=VALUE" in complaint(application, "--set", "step")
    assert '"text.reverse"' in complaint(application, "--entrypoint", "text.revers", "--text", "a")
    assert "--deadline" in complaint(graph_only, "--deadline", "1")
    unsaved = mlnc("run", application, "--text", "echo a", "--save-state", tmp_path, status=1)
    assert (unsaved.stdout, "is a folder" in unsaved.stderr) == ("", True)


def test_bench_times_graphs_only(application, graphless):
    assert result_of("bench", application, "--runs", "2")["runs"] == 2
    assert "no graph" in mlnc("bench", graphless, status=1).stderr
