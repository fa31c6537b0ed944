"""Files that are slow to make, kept between runs."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path


def cached(folder: Path, recipe: Iterable[Path], fill: Callable[[Path], object]) -> Path:
    """Returns the folder, having filled it afresh unless it was filled when the recipe's files were as they are."""
    stamp = folder / hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        stamp.touch()
    return folder
