"""How good a model is, beside the null classifier."""

from models.account.metrics import Comparison, Metrics
from models.tables.cells import spelling
from service.formats.terminal.layout import fixed, notes_section, p_value, paragraph, screen, shortened, table

_MATRIX_CLASSES = 10  # More would push everything else off the screen.


def metrics_text(metrics: Metrics) -> str:
    """The answer to /metrics."""
    subject = "The given scores or predictions" if metrics.model is None else f"{metrics.model}@{metrics.version}"
    rows = f"{metrics.rows:,} rows" if metrics.method is None else f"{metrics.rows:,} held-out rows ({metrics.method})"
    skipped = f" {metrics.skipped_rows:,} row(s) were left out." if metrics.skipped_rows else ""
    return screen(
        paragraph(f"{subject} on {rows}.{skipped}"),
        notes_section(metrics.notes or []),
        figures_section(metrics),
        confusion_section(metrics),
        _gains(metrics),
        _comparison(metrics.comparison),
    )


def figures_section(metrics: Metrics) -> list[str]:
    header = ["", "accuracy", "ROC AUC", "log loss", "precision", "recall", "F1"]
    own = [metrics.accuracy, metrics.roc_auc, metrics.log_loss, metrics.precision, metrics.recall, metrics.f1]
    null = [metrics.null_accuracy, None if metrics.roc_auc is None else 0.5, metrics.null_log_loss]
    null_cells = ["" if figure is None else fixed(figure) for figure in null]
    lines = table(header, [["this model", *map(fixed, own)], ["null classifier", *null_cells, "", "", ""]])
    remarks = []
    if metrics.roc_auc_ci:
        remarks.append("The AUC's 95% interval is {:.3f} to {:.3f}.".format(*metrics.roc_auc_ci))
    if metrics.positive is None:
        remarks.append("Rates are means over the classes.")
    else:
        start = "" if metrics.threshold is None else f", from a probability of {_threshold(metrics.threshold)}"
        remarks.append(f"Positive is '{shortened(spelling(metrics.positive))}'{start}.")
    return lines + paragraph(" ".join(remarks))


def confusion_section(metrics: Metrics, most: int = _MATRIX_CLASSES) -> list[str]:
    names = list(map(spelling, metrics.classes))
    counts = metrics.confusion_matrix
    rows = [[name, *(f"{count:,}" for count in row)] for name, row in zip(names[:most], counts, strict=False)]
    lines = table(["actual \\ predicted", *names[:most]], [row[: 1 + most] for row in rows])
    return lines if len(names) <= most else [*lines, f"... and {len(names) - most:,} more classes, in the JSON."]


def _threshold(value: float) -> str:
    """Whole, as a rounded one would not give the same matrix."""
    return repr(value).removesuffix(".0")


def _gains(metrics: Metrics) -> list[str]:
    if not metrics.gains:
        return []
    rows = [
        [str(group), f"{gain.rows:,}", f"{gain.events:,.0f}", fixed(gain.lift, 2), f"{gain.captured:.1%}"]
        for group, gain in enumerate(metrics.gains, 1)
    ]
    return table(["tenth, by score", "rows", "events", "lift", "captured"], rows)


def _comparison(comparison: Comparison | None) -> list[str]:
    if comparison is None:
        return []
    rows = [
        ["ROC AUC", fixed(comparison.roc_auc_difference, 4), p_value(comparison.roc_auc_p_value)],
        ["log loss", fixed(comparison.log_loss_difference, 4), p_value(comparison.log_loss_p_value)],
    ]
    return table([f"less {comparison.model}@{comparison.version}", "difference", "p"], rows)
