"""Small TFLite and Circle models. Each holds many operators side by side, so that one build checks them all."""

import pytest


@pytest.fixture
def model(tmp_path):
    from tflite_writer import Model

    return Model(tmp_path)


@pytest.fixture
def graph(model):
    return model.main


@pytest.fixture(params=["float32", "int8", "uint8", "int16"])
def mode(request):
    """The type of activations."""
    return request.param
