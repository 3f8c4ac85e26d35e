"""Named steps of a calculation. SQL has no variables, so each step is a column of a query in a WITH clause."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlglot import exp

from models.storage.sql.arithmetic import Sql

TABLE_ALIAS = "data"
_PREFIX = "oddsmith_"  # Keeps the steps' names clear of the table's own.


@dataclass(frozen=True)
class _Step:
    value: Sql
    depth: int
    """One more than that of the deepest step that it uses."""


class Steps:
    def __init__(self) -> None:
        self._steps: dict[str, _Step] = {}

    def let(self, role: str, value: Sql) -> Sql:
        """A column that holds `value`, so that it is written and computed once."""
        if isinstance(value, exp.Column | exp.Literal):
            return value
        name = f"{_PREFIX}{role}_{len(self._steps) + 1}"
        depth = 1 + max((self._steps[used].depth for used in self._used_by([value])), default=0)
        self._steps[name] = _Step(value, depth)
        return exp.column(name)

    def over_table(self, table: exp.Table, results: list[Sql]) -> exp.Select:
        """Every column of the table, and then `results`."""
        layers = self._layers(results)
        queries = [_select([exp.Star(), *map(self._defined, layer)]) for layer in layers]
        everything = _chained([*queries, _select([exp.Star()])], exp.alias_(table, TABLE_ALIAS, table=True))
        hidden = [exp.column(name) for layer in layers for name in layer]
        return _select([exp.Star(except_=hidden), *results]).from_(everything.subquery("steps", copy=False), copy=False)

    def for_one_row(self, results: list[Sql], dialect: str) -> exp.Select:
        """`results` alone, for the row of an outer query. Each step hands on only what later ones need."""
        queries = [_select(results)]
        for layer in reversed(self._layers(results)):
            needed = self._used_by(queries[0].expressions)
            handed_on = [exp.column(name) for name in self._steps if name in needed and name not in layer]
            queries.insert(0, _select([*handed_on, *map(self._defined, layer)]))
            _keep_apart(queries[0], dialect)
        return _chained(queries, None)

    def _layers(self, results: list[Sql]) -> list[list[str]]:
        """The steps that `results` need, by depth."""
        needed = self._used_by(results)
        layers: list[list[str]] = [[] for _ in range(max((self._steps[name].depth for name in needed), default=0))]
        for name, step in reversed(self._steps.items()):
            if name in needed:
                needed |= self._used_by([step.value])
                layers[step.depth - 1].insert(0, name)
        return layers

    def _used_by(self, values: Iterable[Sql]) -> set[str]:
        columns = (column for value in values for column in value.find_all(exp.Column))
        return {column.name for column in columns if not column.table}

    def _defined(self, name: str) -> Sql:
        return exp.Alias(this=self._steps[name].value, alias=exp.to_identifier(name))


def _select(columns: list[Sql]) -> exp.Select:
    return exp.Select(expressions=columns)


def _chained(queries: list[exp.Select], source: Sql | None) -> exp.Select:
    """The last query, with the others in its WITH clause. Each reads the one before it, and the first `source`."""
    *earlier, last = queries
    for number, query in enumerate(queries, 1):
        query.set("from_", source and exp.From(this=source))
        source = exp.table_(f"{_PREFIX}step_{number}")
    for number, query in enumerate(earlier, 1):
        last.with_(f"{_PREFIX}step_{number}", as_=query, copy=False)
    return last


def _keep_apart(query: exp.Select, dialect: str) -> None:
    """These planners would copy a step into each place that uses it, layer upon layer, unless it has an offset."""
    if dialect in ("postgres", "sqlite"):
        query.offset(0, copy=False)
