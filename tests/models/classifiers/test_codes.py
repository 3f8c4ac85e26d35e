"""Categories kept as codes give what their indicators would."""

import numpy as np
import pytest
from pytest import approx

from models.blocks import coded
from models.blocks.coded import Category, CodedMatrix
from models.blocks.matrix import DenseMatrix
from tests.fitting import figures, fit, notes, proba

ROWS = 60


def matrices():
    """One matrix in both forms, and its cells: ones, three levels, a number, five levels."""
    rng = np.random.default_rng(0)
    first, second, number = rng.integers(4, size=ROWS), rng.integers(6, size=ROWS), rng.normal(size=ROWS)
    cells = np.vstack([np.ones(ROWS), np.eye(4)[:3, first], number, np.eye(6)[:5, second]])
    categories = [Category(1, 3, first), Category(5, 5, second)]
    return {
        "dense": DenseMatrix(cells),
        "coded": CodedMatrix(DenseMatrix(cells[[0, 4]]), np.array([0, 4]), categories),
    }, cells


@pytest.mark.parametrize("form", ["dense", "coded"])
def test_products_are_those_of_the_cells(form):
    forms, cells = matrices()
    x, rng = forms[form], np.random.default_rng(1)
    beta, values, groups = rng.normal(size=(2, 10)), rng.normal(size=(2, ROWS)), rng.integers(7, size=ROWS)
    stacked = np.vstack([values[0] * cells, values[1] * cells])
    a = np.cov(rng.normal(size=(20, 30)))
    forms_by_block = np.einsum("in,aibj,jn->abn", cells, a.reshape(2, 10, 2, 10), cells)
    own, along = x.outer_quadratic_forms(a, values)
    for found, expected in [
        (x.matvec(beta), beta @ cells),
        (x.rmatvec(values), values @ cells.T),
        (x.sandwich(values[0]), cells * values[0] @ cells.T),
        (x.squares(values), values @ cells.T**2),
        (x.outer_sandwich(values), stacked @ stacked.T),
        (x.group_sums(values, groups, 7), np.eye(7)[:, groups] @ stacked.T),
        (own, np.einsum("aan->an", forms_by_block)),
        (along, np.einsum("abn,bn->an", forms_by_block, values)),
        (x.take(np.array([3, 1])).dense(), cells[:, [3, 1]]),
        (x.select(np.array([0, 4, 6, 9])).dense(), cells[[0, 4, 6, 9]]),
    ]:
        assert found == approx(expected)


def awkward(classes):
    """Towns within regions, a number that the town fixes, raw powers of a year, a rare level, and counts."""
    rng = np.random.default_rng(classes)
    town = np.append(rng.integers(30, size=1_497), [30] * 3)
    year = rng.integers(1990, 2020, size=len(town))
    scores = rng.normal(size=(31, classes))[town] / 2 + rng.gumbel(size=(len(town), classes))
    return {
        "size": np.sqrt(town + 1.0),
        "town": [f"t{code:02}" for code in town],
        "region": [f"r{code // 5}" for code in town],
        "shop": [f"s{code}" for code in rng.integers(6, size=len(town))],
        "year": year,
        "cube": year**3.0,
        "square": year**2.0,
        "n": rng.integers(1, 4, size=len(town)),
        "y": np.where(town == 30, 0, scores.argmax(axis=1)),
    }


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("exclude", [[], ["cube", "square"]], ids=["powers", "plain"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"params": {"penalty": "ridge", "strength": 0.01}},
        {"params": {"penalty": "elastic_net", "strength": 0.003}},
        {"algorithm": "lda"},
        {"algorithm": "qda"},
        {"algorithm": "naive_bayes"},
    ],
    ids=str,
)
def test_a_fit_on_codes_is_the_fit_on_indicators(options, exclude, classes, monkeypatch):
    data = awkward(classes)
    on_codes = fit(data, weights="n", exclude=exclude, **options)
    assert coded.coded_groups(on_codes.encoding)
    probabilities = proba(on_codes, data)
    monkeypatch.setattr(coded, "_WORTH_CODING", 10**6)
    on_cells = fit(data, weights="n", exclude=exclude, **options)
    assert probabilities == approx(proba(on_cells, data), rel=1e-4, abs=1e-7)
    assert notes(on_codes) == notes(on_cells)


def test_the_later_of_dependent_terms_go_as_in_r():
    model = fit(awkward(2), features=["size", "town", "region", "year"])
    left_out = [term for term, b in zip(figures(model, "term"), figures(model, "estimate"), strict=True) if b is None]
    assert left_out == ["town[t30]", *(f"region[r{code}]" for code in range(1, 7))]
