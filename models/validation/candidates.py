"""What a request asks to try: one algorithm with each of its listed settings, or under `auto` all that can run."""

import itertools
import math
from dataclasses import dataclass, replace

from models.account.notes import Note
from models.arrays import Json
from models.blocks.design import HELD_BYTES
from models.blocks.rows import Rows
from models.checked import Checked
from models.classifiers import ALGORITHMS, AUTO, find_algorithm
from models.classifiers.base import Algorithm, Size
from models.errors import InvalidInputError, LimitError, over_limit, quote, size_text
from models.spec import Limits, Spec
from models.terms.formula import Formula, check_terms

FAVOURITE = "logistic"
"""What `auto` keeps unless another is clearly better: it is the plainest to read, and has p-values."""
GAM, NULL, RIDGE = "gam", "null", "ridge"

# What `auto` may spend on the others, in the unit of `Algorithm.cost`: a second or so, and a share of what gam costs.
_BUDGET, _BUDGET_FOR_GAMS_COST = 4e9, 0.3
# Ridge is a normal prior on the slopes. These are its variances of the log-odds, from a faint signal to a strong one.
_RIDGE_SIGNALS = (0.1, 0.6, 4, 25)
# The bytes that any fit keeps for a row, and that validation keeps for one probability.
_BYTES_A_ROW, _BYTES_A_SCORE = 40, 24


@dataclass(frozen=True)
class Candidate:
    algorithm: Algorithm
    params: Checked
    rows: Rows
    formula: Formula
    is_favourite: bool = False

    @property
    def own_formula(self) -> Formula:
        """The formula as this algorithm takes it."""
        return self.algorithm.formula(self.formula)

    @property
    def settings(self) -> Json:
        return self.params.model_dump(exclude_none=True)

    @property
    def name(self) -> str:
        """The algorithm, with the settings that were given."""
        given = ", ".join(f"{name} {value}" for name, value in self.params.model_dump(exclude_unset=True).items())
        return f"{self.algorithm.name} ({given})" if given else self.algorithm.name


@dataclass(frozen=True)
class Problem:
    """What every candidate is to fit."""

    rows: Rows
    rows_for_gam: Rows
    """The same rows with no level pooled."""
    formula: Formula
    held_out_share: float

    def candidate(self, algorithm: Algorithm, params: Checked) -> Candidate:
        return Candidate(algorithm, params, self.rows_for_gam if algorithm.name == GAM else self.rows, self.formula)


def list_candidates(spec: Spec, problem: Problem, limits: Limits) -> tuple[list[Candidate], list[Note]]:
    """The candidates, and notes on what `auto` leaves out."""
    rows = problem.rows
    size = Size(rows.count, problem.formula.count_terms(rows), len(rows.classes), len(rows.features))
    if spec.algorithm == AUTO:
        return _for_auto(spec, problem, size, limits)
    algorithm = find_algorithm(spec.algorithm)
    combinations = expand_params(algorithm, spec.params, limits)
    _check(algorithm, problem, size, limits)
    return [problem.candidate(algorithm, params) for params in combinations], []


def expand_params(algorithm: Algorithm, params: Json, limits: Limits) -> list[Checked]:
    """Every combination of the values listed."""
    options = {name: value if isinstance(value, list) else [value] for name, value in params.items()}
    if empty := [name for name, values in options.items() if not values]:
        raise InvalidInputError("invalid_request", f"The parameter {quote(empty[0])} lists no values to try.")
    if (count := math.prod(map(len, options.values()))) > limits.max_candidates:
        what = f"'params' makes {min(count, 10**18):,} candidates"
        raise over_limit(what, limits.max_candidates, "max_candidates", "List fewer values.")
    combinations = (dict(zip(options, values, strict=True)) for values in itertools.product(*options.values()))
    return [algorithm.params.parse(combination, "params") for combination in combinations]


def skipped(what: str, reason: str) -> Note:
    return Note(code="candidate_skipped", message=f"{what} was not tried. {reason}")


def _for_auto(spec: Spec, problem: Problem, size: Size, limits: Limits) -> tuple[list[Candidate], list[Note]]:
    if spec.params:
        raise InvalidInputError("invalid_request", "'auto' takes no 'params'. Name an algorithm to set them.")
    allowed, notes = _within_limits(problem, size, limits)
    families = {
        name: [problem.candidate(algorithm, algorithm.params.parse(params)) for params in algorithm.candidates(size)]
        for name, algorithm in allowed.items()
    }
    if FAVOURITE in allowed:
        logistic = allowed[FAVOURITE]
        favourite = replace(families.pop(FAVOURITE)[0], is_favourite=True)
        ridges = [
            problem.candidate(logistic, logistic.params.parse(each)) for each in _ridge_settings(problem.rows, size)
        ]
        families = {FAVOURITE: [favourite], RIDGE: ridges, **families}
    affordable = _within_budget(families, size)
    too_long = "It would take too long here; ask for it by name to try it."
    notes += [skipped(name, too_long) for name in families if not affordable[name]]
    return [candidate for name in families for candidate in affordable[name]], notes


def _within_limits(problem: Problem, size: Size, limits: Limits) -> tuple[dict[str, Algorithm], list[Note]]:
    """The algorithms that may run, and notes on the others. The null classifier alone is no choice."""
    allowed, refusals = {}, {}
    for name, algorithm in ALGORITHMS.items():
        try:
            _check(algorithm, problem, size, limits)
        except (InvalidInputError, LimitError) as error:
            refusals[name] = error
        else:
            allowed[name] = algorithm
    if allowed.keys() <= {NULL}:
        raise next(iter(refusals.values()))
    return allowed, [skipped(name, error.detail) for name, error in refusals.items()]


def _within_budget(families: dict[str, list[Candidate]], size: Size) -> dict[str, list[Candidate]]:
    """The middle settings of each family, as many as there is time for. The favourite goes first, then the cheapest."""
    costs = {name: family[0].algorithm.cost(size) for name, family in families.items()}
    cheapest_first = sorted(families, key=lambda name: (name != FAVOURITE, costs[name]))
    always = {NULL, next(name for name in (GAM, RIDGE, *cheapest_first) if name in families and name != NULL)}
    budget = _BUDGET + _BUDGET_FOR_GAMS_COST * ALGORITHMS[GAM].cost(size)
    affordable = {}
    for name in cheapest_first:
        family = families[name]
        count = len(family)
        if name not in always:
            count = min(count, int(budget // max(1, costs[name])))
            budget -= count * costs[name]
        first = (len(family) - count + 1) // 2
        affordable[name] = family[first : first + count]
    return affordable


def _ridge_settings(rows: Rows, size: Size) -> list[Json]:
    """Fixed strengths, which the contest chooses among. Tuning one within each fold would take five times the fits."""
    terms_a_row = max(1, size.terms) / rows.class_weights.sum()
    return [{"penalty": "ridge", "strength": float(f"{terms_a_row / signal:.2g}")} for signal in _RIDGE_SIGNALS]


def _check(algorithm: Algorithm, problem: Problem, size: Size, limits: Limits) -> None:
    """Refuse what the algorithm cannot take, or what is over a limit."""
    if algorithm.name != GAM:  # Its terms are cells of tables, and cost it little.
        check_terms(size.terms, problem.rows.features, limits)
    if problem.rows.weights is not None and not algorithm.takes_weights:
        field, remedy = (
            ("sampling_weights", "Choose")
            if problem.rows.outcomes.sampled
            else ("weights", "Repeat the rows, or choose")
        )
        detail = f"{quote(algorithm.name)} takes no '{field}'. {remedy} another algorithm."
        raise InvalidInputError("invalid_request", detail)
    shape = f"{size.terms:,} terms and {size.classes:,} classes"
    if (count := algorithm.coefficients(size)) > limits.max_coefficients:
        remedy = "Use fewer terms or classes, or 'lda'."
        raise over_limit(f"{shape} make {count:,} coefficients", limits.max_coefficients, "max_coefficients", remedy)
    if (needed := _memory_of_any_fit(problem, size) + algorithm.memory(size)) > limits.fit_memory:
        what = f"{quote(algorithm.name)} on {size.rows:,} rows, {shape} needs about {size_text(needed)} of memory"
        remedy = "Use fewer rows or terms, or stream the rows through 'source'; only 'knn' holds them all."
        raise over_limit(what, size_text(limits.fit_memory), "fit_memory", remedy)


def _memory_of_any_fit(problem: Problem, size: Size) -> float:
    source, total = problem.rows.source, len(problem.rows.labels)
    table = 8 * total * len(source.features) if source.resident else 0
    scores = _BYTES_A_SCORE * total * problem.held_out_share * size.classes
    blocks = 2 * min(HELD_BYTES, 8 * total * size.terms)  # The terms, and the same in a fit's own coordinates.
    return table + _BYTES_A_ROW * total + scores + blocks
