import numpy as np

from models.insight import slices
from models.spec import Spec
from models.tables.table import ColumnTable
from models.training import train
from tests.servers import TINY


def fitted(data):
    return train(ColumnTable(list(data), list(data.values())), Spec.parse({"target": "y", "validation": None}))


def test_a_curve_is_the_logistic_function():
    model = fitted(TINY)
    x, probabilities = slices.curve(model, *slices.list_axes(model))
    assert (x[0], x[-1]) == (0, 1)
    np.testing.assert_allclose(probabilities[1], 1 / (1 + 3 / 9**x), atol=1e-7)


def test_a_grid_has_its_first_axis_across():
    model = fitted({"side": ["l"] * 8 + ["r"] * 8, "x": TINY["x"] * 2, "y": TINY["y"] * 2})
    across, up = slices.most_telling(model, slices.list_axes(model))
    assert (across.name, up.name) == ("x", "side")
    probabilities = slices.grid(model, across, up)[2]
    np.testing.assert_allclose(probabilities[1, :, 0], 1 / 4, atol=1e-7)
    np.testing.assert_allclose(probabilities[1, :, -1], 3 / 4, atol=1e-7)


def test_other_features_are_held_typical():
    model = fitted({"x": TINY["x"] + [1] * 4, "z": [0, 1] * 4 + [1, 0, 0, 0], "y": TINY["y"] + TINY["y"][4:]})
    row = ColumnTable(["x", "z"], [[1], [0]])  # Eight of the twelve rows have x = 1.
    expected = model.probabilities(model.reader.read(row, "error").frame)
    np.testing.assert_allclose(slices.curve(model, slices.list_axes(model)[1])[1][:, :1], expected)
