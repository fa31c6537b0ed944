"""The handwritten digits that the model is trained and scored on.

The data are the test part of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (1998), from the
UCI Machine Learning Repository, licensed CC BY 4.0. They come with scikit-learn and are not copied into this project.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

DARKEST = 16
HOLD_OUT_EVERY = 5


@dataclass(frozen=True)
class Digits:
    images: NDArray[np.float32]  # [count, 1, 8, 8], from 0 (paper) to 1 (ink)
    labels: NDArray[np.int64]  # [count]


def training() -> Digits:
    """The 1,437 images that the model learns from."""
    return _select(hold_out=False)


def held_out() -> Digits:
    """The other 360, which are only ever used to score a finished model."""
    return _select(hold_out=True)


def _select(*, hold_out: bool) -> Digits:
    # Splitting by position rather than at random keeps the split the same in every release of the libraries.
    digits = load_digits()
    chosen = (np.arange(len(digits.target)) % HOLD_OUT_EVERY == 0) == hold_out
    images = digits.images[chosen, np.newaxis] / DARKEST
    return Digits(images.astype(np.float32), digits.target[chosen].astype(np.int64))
