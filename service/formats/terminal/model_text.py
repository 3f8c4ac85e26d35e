"""A model on one screen, as R's `summary` would give it."""

from models.account.account import Standing
from models.account.metrics import Metrics
from models.arrays import Json
from models.tables.cells import spelling
from service.formats.terminal.fit_text import fit_sections
from service.formats.terminal.layout import HEIGHT, fixed, height, notes_section, paragraph, screen, shortened, table
from service.formats.terminal.metrics_text import confusion_section, figures_section
from service.schemas.models import ModelAnswer

_CLASSES_SHOWN = 7
_CANDIDATES_SHOWN = 3


def model_text(model: ModelAnswer) -> str:
    before = [_heading(model), notes_section(model.notes)]
    after = [_leaderboard(model.leaderboard or []), *_validation(model.validation)]
    room = HEIGHT - height(*before, *after)
    fit = fit_sections(model.summary, list(map(spelling, model.classes)), room)
    return screen(*before, *fit, *after)


def _heading(model: ModelAnswer) -> list[str]:
    state = "live" if model.live else "not live"
    target = "the label" if model.target is None else f"'{shortened(model.target)}'"
    if model.positive is None:
        outcome = f"which of {len(model.classes):,} classes {target} is"
    else:
        outcome = f"whether {target} is '{shortened(spelling(model.positive))}'"
    rows = "" if model.rows is None else f", learnt from {model.rows:,} rows"
    return [
        *paragraph(f"{model.name}@{model.version} ({state}): {_described(model.algorithm, model.params)}", 2),
        *paragraph(f"Predicts {outcome} from {len(model.features):,} feature(s){rows}."),
    ]


def _described(algorithm: str, params: Json) -> str:
    """Such as `logistic, penalty ridge, strength 0.01`."""
    settings = (f"{name} {_setting(value)}" for name, value in params.items() if value not in (None, "auto"))
    return ", ".join([algorithm, *settings])


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return spelling(value)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _leaderboard(standings: list[Standing]) -> list[str]:
    rows = [[_described(each.algorithm, each.params), fixed(each.log_loss), fixed(each.roc_auc)] for each in standings]
    return table(["candidate", "log loss", "ROC AUC"], rows, _CANDIDATES_SHOWN) if rows else []


def _validation(metrics: Metrics | None) -> list[list[str]]:
    if metrics is None:
        return [["Not validated."]]
    title = paragraph(f"On {metrics.rows:,} held-out rows ({metrics.method}):")
    return [title + figures_section(metrics), confusion_section(metrics, _CLASSES_SHOWN)]
