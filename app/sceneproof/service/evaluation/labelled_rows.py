"""Reading a batch file whose rows have `gold`."""

from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.service.batch_file import EventsRow, InvalidRow, QueryRow, read_rows


def read_labelled_rows(path: Path, limit: int | None = None) -> list[QueryRow | EventsRow]:
    """Return the first `limit` rows of `path`.

    An invalid row raises, since skipping it would bias the metrics.
    """
    rows = []
    for row in read_rows(path)[:limit]:
        if isinstance(row, InvalidRow):
            raise InputError(row.error)
        if expected_gold := _describe_missing_gold(row):
            raise InputError(f"{path}: row {row.id} needs {expected_gold} as its `gold`.")
        rows.append(row)
    return rows


def _describe_missing_gold(row: QueryRow | EventsRow) -> str:
    gold = row.fields.get("gold")
    if isinstance(row, EventsRow):
        return "" if isinstance(gold, list) else "a list of links"
    if row.query.is_claim:
        return "" if isinstance(gold, bool) else "true or false"
    if option_count := len(row.query.options):
        is_valid = type(gold) is int and 0 <= gold < option_count
        return "" if is_valid else f"an option's index, from 0 to {option_count - 1},"
    texts = gold if isinstance(gold, list) else [gold]
    return "" if all(isinstance(text, str) for text in texts) else "a list of accepted answers"
