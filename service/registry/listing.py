"""Versions as the API shows them."""

from models.account.account import Description
from service.registry.entries import Version
from service.registry.going_live import hold_notes
from service.registry.history import History
from service.registry.registry import Registry
from service.registry.traffic_files import TrafficFiles
from service.schemas.models import Identity, ModelAnswer, ModelLine, VersionLine


def model_answer(history: History, version: Version, description: Description) -> ModelAnswer:
    identity = _identity(history, version)
    fields = {name: getattr(description, name) for name in description.model_fields_set} | dict(identity)
    fields["notes"] = [*description.notes, *hold_notes(version, identity.live)]
    return ModelAnswer.model_construct(**fields)  # Both parts have been checked.


def version_lines(registry: Registry, history: History) -> list[VersionLine]:
    """Oldest first. It may block."""
    return [_line(history, version) for version in registry.for_each(registry.outlined, [*history.versions.values()])]


def list_models(registry: Registry) -> list[ModelLine]:
    """Each name's live version; or its last, should damage have left it without one. It may block."""

    def model_line(history: History) -> ModelLine:
        version = registry.outlined(history.get(None) or history.versions[max(history.versions)])
        drifted = TrafficFiles.of(registry.store, version).verdict()
        return ModelLine(**dict(_line(history, version)), versions=len(history.versions), drifted=drifted)

    return registry.for_each(model_line, registry.histories())


def _identity(history: History, version: Version) -> Identity:
    return Identity(
        name=version.name,
        version=version.number,
        live=version.number == history.live,
        created=version.created,
        algorithm=version.saved.algorithm,
    )


def _line(history: History, version: Version) -> VersionLine:
    saved = version.saved
    return VersionLine(
        **dict(_identity(history, version)),
        target=saved.target,
        classes=saved.classes,
        positive=saved.positive,
        rows=saved.rows,
        metrics=saved.metrics,
    )
