"""The installed man pages and completion scripts, as `man` and the shells themselves take them."""

import contextlib
import os
import pty
import re
import subprocess

import pytest
from command import mlnc, output

# What is typed, with a tab at each |, and the command line that it becomes.
COMPLETIONS = {
    "mlnc bu|": "build",
    "mlnc --completion z|": "--completion zsh",
    "mlnc build --dump-pa|": "build --dump-passes",
    "mlnc build ne|": "build net.onnx",
    "mlnc build --emit a|": "build --emit asm",
    "mlnc build --emit=a|": "build --emit=asm",
    "mlnc build --replay ne|": "build --replay net.onnx",
    "mlnc build --name ne|": "build --name ne",
    "mlnc build -o o|": "build -o out",
    "mlnc run --dump-pa|": "run --dump-pa",
    "mlnc run my|": "run my net.mln",
    "mln-run b|--prof|": "bench --profile",
}


def flags_in(text):
    return set(re.findall(r"^ {2,7}(?:-\w, ?)?(--?\w[\w-]*)", text, re.MULTILINE))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("net.onnx", "other.onnx", "my net.mln"):
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize("program", ["mlnc", "mln-run"])
def test_the_man_page_has_each_command_with_its_flags(prefix, program):
    command = ["man", "--warnings", "--local-file", prefix / f"share/man/man1/{program}.1"]
    environment = os.environ | {"MANWIDTH": "300", "LC_ALL": "C.UTF-8"}
    page = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert page.stderr == ""
    _, *parts = re.split(rf"^   {program} (\w+)$", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))

    commands = output(prefix / "bin" / program, "--help").split("Subcommands:")[1]
    assert list(sections) == re.findall(r"^  (\w+)", commands, re.MULTILINE)
    for name, section in sections.items():
        assert flags_in(section) == flags_in(output(prefix / "bin" / program, name, "--help")) != set()
    assert "Timed runs; default: " in sections["bench"]


def type_into(shell, lines, folder, prefix):
    keyboard, terminal = pty.openpty()
    environment = {"PATH": os.defpath, "HOME": str(folder), "TERM": "vt100", "P": str(prefix)}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(shell, cwd=folder, env=environment, start_new_session=True, **streams):
        os.close(terminal)
        os.write(keyboard, "\n".join([*lines, "exit\n"]).encode())
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while os.read(keyboard, 4096):
                pass
    os.close(keyboard)


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        (["bash", "--norc", "-i"], 'for each in "$P"/share/bash-completion/completions/*; do . "$each"; done'),
        (["zsh", "-f", "-i"], 'fpath+=("$P/share/zsh/site-functions"); autoload compinit; compinit -u -D'),
    ],
    ids=["bash", "zsh"],
)
def test_completion(prefix, folder, shell, setup):
    recorders = 'mlnc() { echo "${*%/}" >>typed; }; mln-run() { mlnc "$@"; }'
    type_into(shell, [setup, recorders, *(line.replace("|", "\t") for line in COMPLETIONS)], folder, prefix)
    assert (folder / "typed").read_text().splitlines() == list(COMPLETIONS.values())


def test_completion_in_fish(prefix, folder):
    offers = {
        "mlnc bu": "build",
        "mlnc build --dump-pa": "--dump-passes",
        "mlnc build ne": "net.onnx",
        "mlnc build --emit a": "asm",
        "mlnc build -o o": "out/",
        "mlnc build --name ne": "",
        "mlnc run --dump-pa": "",
    }
    script = "source $argv[1]; for line in $argv[2..]; echo (complete -C $line | cut -f1); end"
    file = prefix / "share/fish/vendor_completions.d/mlnc.fish"
    environment = {"PATH": os.defpath, "HOME": str(folder / ".home")}
    printed = output("fish", "--no-config", "-c", script, file, *offers, cwd=folder, env=environment)
    assert printed.splitlines() == list(offers.values())


def test_an_unknown_shell_is_told_the_known_ones():
    assert "bash,zsh,fish" in mlnc("--completion", "csh", status=2).stderr
