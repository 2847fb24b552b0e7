"""Uncorrected causal graphs, and the links whose rationales were generated on demand."""

import msgspec
from sqlite_utils import Database

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.explanation import Provenance
from sceneproof.domain.records import Analysis
from sceneproof.store.rows import from_row, insert_rows, to_json, to_row


def save_analysis(db: Database, clip_id: str, revision: str, analysis: Analysis) -> None:
    """Insert `analysis` as the latest of the transcript `revision` of the clip `clip_id`."""
    (transcript_id,) = db.execute(
        "select id from transcripts where clip_id = ? and revision = ?", [clip_id, revision]
    ).fetchone()
    graph, provenance = analysis.graph, to_json(analysis.provenance)
    analysis_row = to_row(
        graph, "events", "links", transcript_id=transcript_id, provenance=provenance
    )
    analysis_id = insert_rows(db, "analyses", [analysis_row])
    insert_rows(db, "events", (to_row(event, analysis_id=analysis_id) for event in graph.events))
    insert_rows(db, "links", (to_row(link, analysis_id=analysis_id) for link in graph.links))


def find_latest_analysis(db: Database, transcript_id: int) -> int | None:
    """Return the ID of the latest analysis of the transcript `transcript_id`, or None."""
    select = "select max(id) from analyses where transcript_id = ?"
    analysis_id: int | None = db.execute(select, [transcript_id]).fetchone()[0]
    return analysis_id


def load_analysis(db: Database, analysis_id: int) -> Analysis:
    """Return the analysis `analysis_id` with its events and links."""
    analysis_row = db.table("analyses").get(analysis_id)
    row_filter = "analysis_id = ?", [analysis_id], "rowid"
    events = [from_row(Event, row) for row in db.table("events").rows_where(*row_filter)]
    links = [from_row(Link, row) for row in db.table("links").rows_where(*row_filter)]
    return Analysis(
        from_row(CausalGraph, analysis_row, events=events, links=links),
        msgspec.json.decode(analysis_row["provenance"], type=Provenance | None),
    )


def save_explained_link(db: Database, clip_id: str, events_digest: str, link: Link) -> None:
    """Store `link` under `events_digest`, the digest of its two events when it was explained."""
    db.execute(
        "delete from explained_links where clip_id = ? and basis = ?", [clip_id, events_digest]
    )
    insert_rows(db, "explained_links", [to_row(link, clip_id=clip_id, basis=events_digest)])


def load_explained_links(db: Database, clip_id: str) -> dict[str, Link]:
    """Return the explained links of the clip `clip_id`, by the digest of their events."""
    rows = db.table("explained_links").rows_where("clip_id = ?", [clip_id], "rowid")
    return {row["basis"]: from_row(Link, row) for row in rows}
