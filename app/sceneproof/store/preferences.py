"""Persistent key-value pairs, stored as JSON."""

from typing import Any

import msgspec
from sqlite_utils import Database

from sceneproof.store.rows import to_json


def load_preference(db: Database, name: str) -> Any:
    """Return the value of the preference `name`, or None if it is not set."""
    row = db.execute("select value from preferences where name = ?", [name]).fetchone()
    return None if row is None else msgspec.json.decode(row[0])


def save_preference(db: Database, name: str, value: object) -> None:
    """Set the preference `name` to `value`, which must be serializable as JSON."""
    db.table("preferences").insert({"name": name, "value": to_json(value)}, replace=True)
