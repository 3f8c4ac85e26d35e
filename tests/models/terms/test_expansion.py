"""The quick way to a block's terms, beside each group's own plain way."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.features.feature import Feature, Frame
from models.terms.encoding import Encoding
from models.terms.factors import ClampedPower, GapIndicator, LevelIndicators, Power
from models.terms.functions import Function
from models.terms.groups import Group
from models.terms.splines import NaturalSpline

FEATURES = [Feature(name="a"), Feature(name="k", levels=["p", "q", "r"]), Feature(name="b")]
FACTORS = [
    Power(feature=0),
    Power(feature=2),
    Power(feature=0, degree=3),
    ClampedPower(feature=2, low=1.0, high=2.0),
    ClampedPower(feature=2, degree=2, low=1.0, high=2.0),
    GapIndicator(feature=0),
    LevelIndicators(feature=1, codes=[1, 2]),
    LevelIndicators(feature=1, codes=[0]),
    Function(feature=2, function="log"),
    NaturalSpline(feature=0, df=2, knots=[1.0, 1.5, 2.0]),
]
GROUPS = st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3).map(lambda factors: Group(tuple(factors)))


@given(st.lists(GROUPS, min_size=1, max_size=5), st.booleans(), st.booleans(), st.sampled_from([9, 3_000]))
def test_any_groups_expand_together_as_they_do_alone(groups, gaps, as_lists, rows):
    random = np.random.default_rng(0)
    numbers, codes = random.uniform(0.1, 3, (2, rows)), random.integers(3, size=(1, rows))
    if gaps:
        numbers[0, 2] = numbers[1, 5] = np.nan
    frame = Frame(list(numbers), list(codes), rows, gaps) if as_lists else Frame(numbers, codes, rows, gaps)
    centre = np.concatenate([random.normal(size=group.width) * (not group.is_indicator) for group in groups])
    encoding = Encoding(FEATURES, groups, [1.2, 0, 2.5], [True] * 3, [9.0] * 3, centre, np.full(len(centre), 2.0))
    alone = np.concatenate([group.expand(encoding.values(frame)) for group in groups])
    together = encoding.expand(frame)
    assert np.allclose(together, (alone - centre[:, None]) / 2, rtol=1e-12, atol=1e-12)
    assert (encoding.expand(frame.take(slice(2, 3))) == together[:, 2:3]).all()
