"""The predictions that a count replaced, or its own while it is undone.

They wait in a temporary table, which SQLite keeps on disk outside the review and deletes with the connection.
"""

from collections.abc import Collection, Mapping
from sqlite3 import Connection

from cellseg_desktop.review.blobs import cells_from, columns_blob, outlines_blob
from cellseg_desktop.review.cells import Cells


def prepare(database: Connection, runs_to_keep: Collection[int]) -> None:
    database.execute("CREATE TEMP TABLE IF NOT EXISTS shelf (run INTEGER, key INTEGER, columns BLOB, outlines BLOB)")
    database.execute("CREATE INDEX IF NOT EXISTS temp.shelf_by_square ON shelf (run, key)")
    database.execute(f"DELETE FROM shelf WHERE run NOT IN ({', '.join(map(str, runs_to_keep))})")


def put(database: Connection, run: int, by_square: Mapping[int, Cells]) -> None:
    rows = ((run, key, columns_blob(cells), outlines_blob(cells)) for key, cells in by_square.items() if cells)
    database.executemany("INSERT INTO shelf VALUES (?, ?, ?, ?)", rows)


def take(database: Connection, run: int, key: int) -> Cells:
    rows = database.execute("SELECT columns, outlines FROM shelf WHERE run = ? AND key = ?", (run, key)).fetchall()
    database.execute("DELETE FROM shelf WHERE run = ? AND key = ?", (run, key))
    return Cells.concatenate([cells_from(*row) for row in rows])


def squares(database: Connection, run: int) -> set[int]:
    return {key for (key,) in database.execute("SELECT key FROM shelf WHERE run = ?", (run,))}
