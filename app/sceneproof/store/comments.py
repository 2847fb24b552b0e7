"""The NLI model's comments on the user's steps, each keyed by a digest of the model's input."""

from collections.abc import Mapping

from sqlite_utils import Database

from sceneproof.domain.proof import Comment
from sceneproof.store.rows import from_row, insert_rows, to_row


def save_comments(db: Database, clip_id: str, comments: Mapping[str, Comment]) -> None:
    """Store the `comments` of the clip `clip_id` by key. A stored comment is never replaced."""
    new_keys = comments.keys() - load_comments(db, clip_id).keys()
    insert_rows(
        db, "comments", (to_row(comments[key], clip_id=clip_id, basis=key) for key in new_keys)
    )


def load_comments(db: Database, clip_id: str) -> dict[str, Comment]:
    """Return the comments of the clip `clip_id`, by key."""
    rows = db.table("comments").rows_where("clip_id = ?", [clip_id], "basis")
    return {row["basis"]: from_row(Comment, row) for row in rows}
