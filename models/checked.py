"""The base of everything that users fill in, and its faults in plain words."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from models.errors import InvalidInputError, listing, quote, suggestion

_MOST_FAULTS = 5_000  # Listing more would take longer than any request may hold the event loop.


class Checked(BaseModel):
    """Fields of exact types, with no others allowed."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def parse(cls, fields: Any, within: str = "") -> Self:
        """Check `fields`. `within` is the field that holds them, for messages."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise cls._refusal(error, within) from None

    @classmethod
    def _refusal(cls, error: ValidationError, within: str) -> InvalidInputError:
        if error.error_count() > _MOST_FAULTS:
            detail = f"The request has {error.error_count():,} faults. Check its fields and their types against /docs."
            return InvalidInputError("invalid_request", detail)
        faults: dict[str, str] = {}
        found = error.errors(include_url=False)[:50]
        for fault in sorted(found, key=lambda fault: fault["type"] != "extra_forbidden"):
            path = [str(step)[:40] for step in fault["loc"] if not _is_union_tag(step)]
            name = ".".join(filter(None, [within, *path]))
            faults.setdefault(name, _describe(fault, name, cls._fields_at(path[:-1])))
        return InvalidInputError("invalid_request", " ".join(list(faults.values())[:4]))

    @classmethod
    def _fields_at(cls, path: list[str]) -> list[str]:
        if not path or path[0] not in cls.model_fields:
            return [field.alias or name for name, field in cls.model_fields.items()]
        inner = _checked_within(cls.model_fields[path[0]].annotation)
        return inner._fields_at(path[1:]) if inner else []


def _checked_within(annotation: Any) -> type[Checked] | None:
    if isinstance(annotation, type) and issubclass(annotation, Checked):
        return annotation
    return next(filter(None, map(_checked_within, getattr(annotation, "__args__", ()))), None)


def _is_union_tag(step: str | int) -> bool:
    """pydantic names the branch of a union that it tried; users never wrote that name."""
    tags = ("str", "int", "float", "bool")
    return isinstance(step, str) and (step in tags or step.startswith(("constrained-", "literal[", "list[", "<")))


def _describe(fault: ErrorDetails, name: str, known: list[str]) -> str:
    match fault["type"]:
        case "extra_forbidden":
            advice = suggestion(str(fault["loc"][-1]), known) or f" Known: {listing(known, 25) or 'none'}."
            return f"There is no field {quote(name)}.{advice}"
        case "missing":
            return f"The field {quote(name)} is required."
        case "value_error":
            return f"{quote(name) + ': ' if name else ''}{fault['ctx']['error']}"
        case "model_type":
            return f"{quote(name) if name else 'The body'} is {quote(fault['input'])}; it must be an object."
    return f"{quote(name)} is {quote(fault['input'])}: {fault['msg'][0].lower()}{fault['msg'][1:]}."
