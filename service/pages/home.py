"""The front page: every model with its versions, and the form that trains one."""

from models.classifiers import ALGORITHMS, AUTO
from service.formats.replies import Reply
from service.pages.rendering import page
from service.registry.publishing import headline, list_models
from service.registry.refs import NAME
from service.registry.registry import Registry


def home_page(registry: Registry) -> Reply:
    models = list_models(registry)
    for model in models:
        history = registry.history(model["name"].lower())
        model["history"] = [headline(history, version) for version in reversed(history.versions.values())]
    # Browsers read `pattern` in a mode where a bare hyphen may not end a set.
    return page("home.html", models=models, algorithms=[*ALGORITHMS, AUTO], name_pattern=NAME.replace("-]", r"\-]"))
