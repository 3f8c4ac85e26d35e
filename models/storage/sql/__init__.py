"""A model as one SQL query. This module alone loads no sqlglot, so that a serving process can name the dialects."""

import enum


class Joining(enum.Enum):
    """How a dialect adds computed columns to a table, without showing the steps that they take."""

    EXCEPT = "Steps over the whole table, and `* EXCEPT (steps)`."
    LATERAL = "A lateral join to the steps for one row."
    SUBQUERY = "The steps for one row, once for each added column."


DIALECTS = {
    "duckdb": Joining.EXCEPT,
    "postgres": Joining.LATERAL,
    "sqlite": Joining.SUBQUERY,
    "bigquery": Joining.EXCEPT,
    "databricks": Joining.EXCEPT,
    "mysql": Joining.LATERAL,
    "snowflake": Joining.EXCEPT,
}
"""By their names in sqlglot."""
