"""What a request's `formula` says about its table: the target, the features, and which are categories."""

from dataclasses import replace

from models.errors import InvalidInputError, listing, quote
from models.spec import Limits, Spec
from models.tables.table import Table
from models.terms.notation import Variable, WrittenFormula, parse_formula

_REPLACED_FIELDS = ("target", "features", "degree", "interactions")


def resolve_formula(spec: Spec, table: Table, limits: Limits) -> tuple[Spec, WrittenFormula | None]:
    """The request with the fields that its formula stands for filled in, and the formula's terms."""
    if spec.formula is None:
        return spec, None
    if both := [name for name in _REPLACED_FIELDS if getattr(spec, name) != Spec.model_fields[name].default]:
        detail = f"'formula' takes the place of {listing(both)}. Give one or the other."
        raise InvalidInputError("invalid_request", detail)
    written = _with_one_type_a_column(parse_formula(spec.formula, table.names, limits))
    target = written.target
    if (target is None) == (spec.labels is None):
        detail = "Give either the target on the formula's left side, as in y ~ x, or 'labels' with ~ x."
        raise InvalidInputError("invalid_formula", detail)

    variables = [variable for term in written.terms for variable in term]
    used = dict.fromkeys(variable.column for variable in variables)
    if target and target.column in used:
        detail = f"The target {quote(target.column)} is on both sides of the formula. Take it off the right side."
        raise InvalidInputError("target_among_features", detail)
    factors = [each.column for each in (*variables, target) if each and each.function == "factor"]
    fields: dict[str, object] = {
        "target": target and target.column,
        "categorical": list(dict.fromkeys(spec.categorical + factors)),
        "missing": spec.missing if "missing" in spec.model_fields_set else "drop",
    }
    if written.has_dot:
        # As when no features are listed, identifiers and the columns that have another role stay out.
        fields["exclude"] = spec.exclude + [name for name in table.names if name not in used]
    else:
        fields["features"] = list(used)
    return spec.model_copy(update=fields), written


def _with_one_type_a_column(written: WrittenFormula) -> WrittenFormula:
    """`factor(x)` makes the column a category throughout. In `. + factor(x)`, x itself would add nothing."""
    factors = {variable.column for term in written.terms for variable in term if variable.function == "factor"}
    redundant = {(Variable(name),) for name in factors if (Variable(name, "factor"),) in written.terms}
    terms = [term for term in written.terms if term not in redundant]
    for variable in (variable for term in terms for variable in term):
        if variable.column in factors and variable.function != "factor":
            detail = (
                f"The formula has both {quote(str(variable))} and {quote(f'factor({variable.column})')}."
                " A column is a number or a category throughout; to use it as both, copy it under another name."
            )
            raise InvalidInputError("invalid_formula", detail)
    return replace(written, terms=terms)
