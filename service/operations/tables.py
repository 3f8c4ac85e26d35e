"""The table that a request sends, or names as its `source`."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from models.blocks.sources import PartedTable
from models.model import Model
from models.spec import Spec
from models.tables.table import Table
from service.formats.files.hints import Hints, name_key
from service.formats.requests import read_table
from service.schemas.fields import Upload
from service.schemas.training import TrainRequest
from service.settings import Settings


@contextlib.contextmanager
def source_table(settings: Settings, source: str | None) -> Iterator[PartedTable | None]:
    if source is None:
        yield None
        return
    from service.datasets.opening import open_source

    with open_source(settings, source) as table:
        yield table


@contextlib.contextmanager
def training_table(request: TrainRequest, settings: Settings) -> Iterator[Table]:
    """A faulty cell that is refused while the table is in use gets its line."""
    with source_table(settings, request.source) as streamed:
        table = streamed or read_table(request.data, training_hints(request, request, settings))
        with table.located():
            yield table


def training_hints(spec: Spec, upload: Upload, settings: Settings) -> Hints:
    """What a request to train tells a file's reader."""
    steering = spec.validation.column if spec.validation else None
    others = [name for name in (spec.weights, spec.sampling_weights, spec.cluster, steering) if name is not None]
    has_other_use = {name_key(name) for name in others}
    return replace(
        _upload_hints(upload, settings),
        columns=None if spec.features is None else [*spec.features, *others],
        # A formula may name a column that is excluded from its dot.
        excluded=[] if spec.formula else [name for name in spec.exclude if name_key(name) not in has_other_use],
        target=spec.target,
        categories=spec.categorical,
        literal_na=spec.categorical,
    )


def reading_hints(
    models: Sequence[Model],
    upload: Upload,
    settings: Settings,
    keep: Sequence[str] | Literal[True] = (),
    also: Sequence[str] = (),
) -> Hints:
    """What the models that will score a file tell its reader. `also` are other columns that are wanted."""
    features = [feature for model in models for feature in model.encoding.features]
    targets = {model.account.target: model.classes for model in models if model.account.target in also}
    labelled = [(feature.name, feature.levels) for feature in features if feature.levels is not None]
    labelled += [(target, classes) for target, classes in targets.items() if target is not None]
    return replace(
        _upload_hints(upload, settings),
        columns=[*(feature.name for feature in features), *also],
        keep=keep,
        categories=[name for name, _ in labelled],
        decimal_commas=[feature.name for feature in features if feature.notation.mark == ","],
        literal_na=[name for name, labels in labelled if "NA" in labels],
        features=models[0].encoding.names,
        max_rows=settings.max_rows,
    )


def _upload_hints(upload: Upload, settings: Settings) -> Hints:
    return Hints(
        sheet=upload.sheet,
        header=upload.header,
        decimal=upload.decimal,
        encoding=upload.encoding,
        max_bytes=settings.max_upload,
    )
