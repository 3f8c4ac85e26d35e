"""JSON values, from the ordinary to the absurd."""

from hypothesis import strategies as st

EDGES = [0, 1, -1, 2, 0.5, 11, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, -1e308, 1e200, 1e-200, 5e-324]
WORDS = ["", " ", "a", "b", "A", "x", "NA", "no", "yes", "1", "1.0", "007", "1e999", "nan", "(missing)", "\0", "\ud800"]

scalars = st.one_of(
    st.sampled_from(EDGES), st.sampled_from(WORDS), st.none(), st.booleans(), st.floats(), st.text(max_size=4)
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=6,
)
