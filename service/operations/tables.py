"""The table that a request sends, or names as its `source`."""

import contextlib
from collections.abc import Iterator, Sequence

from models.blocks.sources import PartedTable
from models.model import Model
from models.tables.table import Table
from service.formats.files.hints import Hints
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
    hints = Hints(
        categories=request.categorical,
        literal_na=request.categorical,
        target=request.target,
        max_bytes=settings.max_upload,
    )
    with source_table(settings, request.source) as streamed:
        yield streamed or read_table(request.data, hints)


def reading_hints(
    models: Sequence[Model], upload: Upload, settings: Settings, keep: Sequence[str] = (), also: Sequence[str] = ()
) -> Hints:
    """What the models that will score a file tell its reader. `also` are other columns that are wanted."""
    features = [feature for model in models for feature in model.encoding.features]
    return Hints(
        columns=[*(feature.name for feature in features), *keep, *also],
        numbers=[feature.name for feature in features if feature.levels is None],
        categories=[*(feature.name for feature in features if feature.levels is not None), *also],
        literal_na=[feature.name for feature in features if "NA" in (feature.levels or ())],
        keep=keep,
        features=models[0].encoding.names,
        max_bytes=settings.max_upload,
        max_rows=settings.max_rows,
    )
