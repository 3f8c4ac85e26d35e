"""A fit's own table: coefficients, effects, or the classes' means. Each fits in the lines that it is given."""

import heapq

from models.account.summary import Coefficient, CompleteRows, Effect, Summary, TermTest
from models.tables.cells import spelling
from models.terms.names import INTERCEPT
from service.formats.terminal.layout import fixed, height, number, p_value, paragraph, ratio, table

_TESTS_SHOWN = 6
_LEAST_ROWS = 6  # Of a table, even if the screen then overflows.
_ESTIMATORS = {
    "maximum_likelihood": "maximum likelihood",
    "firth": "Firth's estimate",
    "ridge": "ridge regression",
    "lasso": "the lasso",
    "elastic_net": "an elastic net",
    "imported": "an imported equation",
}


def fit_sections(summary: Summary, classes: list[str], lines: int) -> list[list[str]]:
    if summary.coefficients:
        return _logistic(summary, classes, lines)
    if summary.effects is not None:
        return [_effects(summary.effects, lines)]
    if summary.priors is not None:
        return [_class_means(summary, classes, lines)]
    return []


def _logistic(summary: Summary, classes: list[str], lines: int) -> list[list[str]]:
    shown: Summary | CompleteRows = summary.complete_rows or summary
    coefficients = shown.coefficients or []
    title = paragraph(_title(summary, classes))
    tests = _tests(shown.tests or [], shown.test)
    deviance = [] if summary.complete_rows else _deviance(summary)
    room = lines - len(title) - len(deviance) - height(tests)
    return [title + _coefficients(coefficients, len(classes) > 2, room) + deviance, tests]


def _title(summary: Summary, classes: list[str]) -> str:
    estimator = (summary.complete_rows or summary).estimator or ""
    title = f"Log-odds by {_ESTIMATORS.get(estimator, estimator)}"
    if len(classes) > 2:
        title = f"{title}, against '{classes[0]}'"
    if summary.errors == "robust":
        title += ", with robust errors" + (f" from {summary.clusters:,} clusters" if summary.clusters else "")
    if summary.complete_rows:
        title += (
            f", on the {summary.complete_rows.rows:,} rows without gaps, as filling gaps biases p-values."
            " The model scores with the fit to all rows, which is in the JSON"
        )
    return f"{title}."


def _coefficients(coefficients: list[Coefficient], by_class: bool, lines: int) -> list[str]:
    has_errors = any(each.std_error is not None for each in coefficients)
    shown, remark = coefficients, []
    if len(coefficients) >= lines and len(coefficients) > _LEAST_ROWS:
        most = max(_LEAST_ROWS, lines - 2)
        chosen = heapq.nlargest(most, range(len(coefficients)), lambda index: _interest(coefficients[index]))
        shown = [coefficients[index] for index in sorted(chosen)]
        which = "those with the largest |z|" if has_errors else "the first that are not 0"
        remark = [f"... {most} of {len(coefficients):,} coefficients, {which}. The CSV and the JSON have them all."]
    header = ["term", "estimate", "std. error", "z", "p", "odds ratio", "2.5%", "97.5%"]
    if not has_errors:
        header = ["term", "estimate", "odds ratio"]
    rows = [[each.term, *_figures(each, has_errors)] for each in shown]
    if by_class:
        header = ["class", *header]
        rows = [[spelling(each.label), *row] for each, row in zip(shown, rows, strict=True)]
    return table(header, rows, names=1 + by_class) + remark


def _figures(coefficient: Coefficient, has_errors: bool) -> list[str]:
    estimate, odds_ratio = number(coefficient.estimate), ratio(coefficient.odds_ratio)
    if not has_errors:
        return [estimate, odds_ratio]
    test = [number(coefficient.std_error), fixed(coefficient.z, 2), p_value(coefficient.p_value)]
    return [estimate, *test, odds_ratio, ratio(coefficient.odds_ratio_low), ratio(coefficient.odds_ratio_high)]


def _interest(coefficient: Coefficient) -> tuple[bool, float, bool]:
    """Slopes before intercepts, then the surest first; without errors, any that is not 0."""
    return coefficient.term != INTERCEPT, abs(coefficient.z or 0), bool(coefficient.estimate)


def _tests(tests: list[TermTest], kind: str | None) -> list[str]:
    """Wald's test of one coefficient only repeats its z, so those are left out."""
    is_wald = kind != "likelihood_ratio"
    wanted = [test for test in tests if test.df > 1 or not is_wald]
    if not wanted:
        return []
    header = ["Wald test" if is_wald else "likelihood-ratio test", "df", "chi2", "p", "vif"]
    rows = [
        [test.term, str(test.df), fixed(test.chi2, 2), p_value(test.p_value), fixed(test.vif, 2)] for test in wanted
    ]
    if all(test.vif is None for test in wanted):
        header, *rows = (row[:-1] for row in (header, *rows))
    return table(header, rows, _TESTS_SHOWN if is_wald else 2 * _TESTS_SHOWN)


def _deviance(summary: Summary) -> list[str]:
    if summary.deviance is None:
        return []
    df = "" if summary.df_residual is None else f" on {summary.df_residual:,} df"
    aic = "" if summary.aic is None else f"; AIC {summary.aic:.1f}"
    null = f"null deviance {fixed(summary.null_deviance, 1)}"
    return [f"Deviance {summary.deviance:.1f}{df}; {null}{aic}."]


def _effects(effects: list[Effect], lines: int) -> list[str]:
    title = "Importance is the mean absolute contribution to the log-odds. An edf near 1 is a straight line."
    rows = [[" × ".join(each.features), fixed(each.importance), fixed(each.edf, 1)] for each in effects]
    return [title, *table(["effect", "importance", "edf"], rows, max(_LEAST_ROWS, lines - 3))]


def _class_means(summary: Summary, classes: list[str], lines: int) -> list[str]:
    """With LDA's discriminants, or the other algorithms' deviations, where there is room for them."""
    header = ["class means", *classes]
    columns = list(summary.means or [])
    if summary.scaling:
        discriminants = list(map(list, zip(*summary.scaling, strict=True)))
        header += [f"LD{number}" for number in range(1, len(discriminants) + 1)]
        columns += discriminants
    elif summary.standard_deviations:
        header += [f"sd {name}" for name in classes]
        columns += summary.standard_deviations
    priors = list(map(fixed, summary.priors or []))
    rows = [["(prior)", *priors, *[""] * (len(header) - len(priors) - 1)]]
    if not columns:
        return table(["class", *classes], rows)
    most = max(_LEAST_ROWS, lines - 2)
    for position, term in enumerate(summary.terms or []):
        figures = [number(column[position]) for column in columns] if position < most else []
        rows.append([term, *figures])
    return table(header, rows, most)
