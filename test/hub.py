"""Files of the Hugging Face hub, for the tests of pretrained models."""

from pathlib import Path

import pytest


def fetch(repository, file="config.json"):
    """The file in the hub's cache. Skips the test if it cannot be had."""
    hub = pytest.importorskip("huggingface_hub", reason="the hub's client comes with `tools/check --hub`")
    try:
        return Path(hub.hf_hub_download(repository, file))
    except (hub.errors.HfHubHTTPError, hub.errors.LocalEntryNotFoundError) as error:
        pytest.skip(f"the Hugging Face hub does not give {repository}: {error}")
