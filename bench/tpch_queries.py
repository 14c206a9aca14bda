"""Writes the 22 queries of TPC-H, which DuckDB's extension holds, into a folder."""

import sys
from importlib.resources import files
from pathlib import Path

import duckdb

folder = Path(sys.argv[1])
folder.mkdir()
database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.load_extension(str(next(Path(str(files("duckdb_extension_tpch"))).rglob("*.duckdb_extension"))))
for number, query in database.sql("FROM tpch_queries()").fetchall():
    (folder / f"{number:02}.sql").write_text(query)
