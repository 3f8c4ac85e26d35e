"""Databases that run an exported query on typed columns."""

import contextlib
import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from tests.servers import free_port

TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    str: "TEXT",
    datetime.date: "DATE",
    datetime.datetime: "TIMESTAMP",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, columns, table):
        """Each column takes the type of its first value."""
        types = [TYPES[type(next(cell for cell in cells if cell is not None))] for cells in columns.values()]
        declared = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(columns, types, strict=True))
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({declared})")
        rows = [list(map(self._stored, row)) for row in zip(*columns.values(), strict=True)]
        marks = "(" + ", ".join(["%s" if self.dialect == "postgres" else "?"] * len(columns)) + ")"
        cells = [cell for row in rows for cell in row]
        self.connection.execute(f"INSERT INTO {quoted(table)} VALUES {', '.join([marks] * len(rows))}", cells)

    def run(self, query):
        """The result, column by column."""
        cursor = self.connection.execute(query)
        names = [column[0] for column in cursor.description]
        return dict(zip(names, map(list, zip(*cursor.fetchall(), strict=True)), strict=True))

    def _stored(self, cell):
        return cell.isoformat() if self.dialect == "sqlite" and isinstance(cell, datetime.date) else cell


@contextlib.contextmanager
def connect(dialect):
    if dialect == "postgres":
        import psycopg

        with postgres() as port, psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True) as db:
            db.execute("SET TIME ZONE 'Asia/Kolkata'")  # Results must not depend on it.
            yield Database(dialect, db)
    elif dialect == "duckdb":
        import duckdb

        with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as db:
            yield Database(dialect, db)
    else:
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            yield Database(dialect, db)


@contextlib.contextmanager
def postgres():
    """A throwaway server on loopback. PostgreSQL will not run as root."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    assert found, "This test needs PostgreSQL's pg_ctl."
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def control(*words):
            subprocess.run([found, "-s", "-D", f"{folder}/data", *words], user=user, cwd=folder, check=True)

        control("initdb", "-o", "--no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C")
        control("start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off -c jit=off")
        try:
            yield port
        finally:
            control("stop", "-m", "immediate")
