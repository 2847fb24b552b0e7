"""Dataclasses as table rows.

A field goes into the column of its name, and those that have no column into the JSON column
`details`. So a field with a default can be added to the vocabulary without a migration.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeAlias, TypeVar

import msgspec
from sqlite_utils import Database

T = TypeVar("T")
Row: TypeAlias = dict[str, Any]


def format_current_time() -> str:
    """Return the current UTC time in ISO 8601 format, with milliseconds."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def to_json(value: object) -> str:
    """Return `value` encoded as a JSON string."""
    return msgspec.json.encode(value).decode()


def to_row(value: object, *excluded_fields: str, **extra_columns: object) -> Row:
    """Convert the dataclass `value` to a row, without `excluded_fields` and with
    `extra_columns`.
    """
    fields: Row = msgspec.to_builtins(value)
    return {
        name: field for name, field in fields.items() if name not in excluded_fields
    } | extra_columns


def insert_rows(db: Database, table_name: str, records: Iterable[Row]) -> int:
    """Insert `records` into `table_name`, which has a `details` column, and return the last row
    ID.
    """
    table = db.table(table_name)
    columns = table.columns_dict
    table.insert_all(
        {key: value for key, value in record.items() if key in columns}
        | {"details": to_json({key: value for key, value in record.items() if key not in columns})}
        for record in records
    )
    rowid: int = db.execute("select last_insert_rowid()").fetchone()[0]
    return rowid


def from_row(record_type: type[T], row: Row, **extra_fields: object) -> T:
    """Build a `record_type` from `row`, its `details` column and `extra_fields`."""
    # Not strict, because SQLite holds booleans as 0 and 1.
    return msgspec.convert(
        row | msgspec.json.decode(row["details"]) | extra_fields, record_type, strict=False
    )
