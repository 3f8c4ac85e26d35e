"""The front page: every model with its versions, and the form that trains one."""

from models.classifiers import ALGORITHMS, AUTO
from service.formats.replies import Reply
from service.pages.rendering import page
from service.registry.listing import list_models, version_lines
from service.registry.registry import Registry
from service.schemas.names import NAME

_NAME_PATTERN = NAME.replace("-]", r"\-]")  # Browsers read `pattern` in a mode where a bare hyphen may not end a set.


def home_page(registry: Registry, root: str) -> Reply:
    models = [(line, version_lines(registry, registry.history(line.name.lower()))) for line in list_models(registry)]
    return page("home.html", root, models=models, algorithms=[AUTO, *ALGORITHMS], name_pattern=_NAME_PATTERN)
