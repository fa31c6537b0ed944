"""What the tests of installing share: a copy that has been moved, and programs that use it."""

import os
import platform
import re
import shlex
import shutil

import pytest
from command import output

from bench.mlnc import ROOT

APPLICATION = ROOT / "test/compatibility/0.1.0-application/app.mln"

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored application is for x86-64")


def settings(build):
    """The variables of a build folder's CMakeCache.txt."""
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))


def install(build, folder, *flags):
    """Installs under the folder, then moves the result, and returns where it is."""
    output("cmake", "--install", build, "--prefix", folder / "first place", *flags)
    return (folder / "first place").rename(folder / "second plâce")


def files_in(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_symlink() or path.is_file()}


def try_out(prefix, folder, *steps, through=()):
    """Runs test/install/try_out from a copy, so that it reads nothing of the checkout."""
    for name in ("install", "compatibility"):
        shutil.copytree(ROOT / "test" / name, folder / name)
    environment = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": str(folder)}
    output(*through, folder / "install/try_out", *steps, cwd=folder, env=environment)


def answer_of(client, folder, **options):
    """What a build of test/clients/client.c or client.cpp makes of the stored application."""
    (folder / "input").write_text("1 2 3")
    return output(client, APPLICATION, folder / "input", **options)


def answer_through_pkg_config(prefix, folder):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    # pkg-config puts a backslash before each byte that is not plain ASCII.
    flags = output("pkg-config", "--cflags", "--libs", "mln", env=environment, encoding="latin-1")
    words = [word.encode("latin-1") for word in shlex.split(flags)]
    output("cc", "-std=c99", ROOT / "test/clients/client.c", *words, "-o", folder / "client")
    return answer_of(folder / "client", folder, env=environment)
