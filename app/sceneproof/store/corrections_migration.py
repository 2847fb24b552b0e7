"""The step of format 4 that creates the single undo log and the table of corrected outcomes."""

from sqlite_utils import Database

# Computing an outcome needs the prover, so this preference defers it to the service layer.
OUTCOMES_PENDING = "outcomes_pending"


def migrate_corrections(db: Database) -> None:
    """Merge `code_edits` into `edits` in chronological order, and add `corrected_outcomes`."""
    db.executescript(f"""
        -- An imported edit keeps an earlier time than its predecessor, hence the running maximum.
        create table merged_edits as
            select id, clip_id, label, created, undone, 'corrections' as category,
                max(created) over (partition by clip_id order by id) as logged from edits
            union all
            select id + (select coalesce(max(id), 0) from edits), clip_id, label, created, undone,
                'codes', max(created) over (order by id) from code_edits;
        create table saved_changes as
            select edit_id + (select coalesce(max(id), 0) from edits), clip_id, before, after
            from code_changes order by rowid;
        create table saved_corrections as select * from corrections;
        drop table code_changes;
        drop table code_edits;
        delete from corrections;
        drop table edits;

        create table edits (
            id integer primary key autoincrement,
            clip_id text references clips(id) on delete cascade,
            label text not null,
            created text not null,
            undone integer not null,
            category text not null,
            sequence integer not null
        );
        create index edits_by_clip on edits(clip_id, category);
        create index edits_by_sequence on edits(undone, sequence);
        create table code_changes (
            edit_id integer not null references edits(id) on delete cascade,
            clip_id text references clips(id) on delete cascade,
            before text not null,
            after text not null
        );
        create index code_changes_by_edit on code_changes(edit_id);
        insert into edits
            select id, clip_id, label, created, undone, category,
                (1 - 2 * undone) * row_number() over (order by logged, id) from merged_edits;
        insert into corrections select * from saved_corrections;
        insert into code_changes select * from saved_changes;
        drop table merged_edits;
        drop table saved_corrections;
        drop table saved_changes;

        create table corrected_outcomes (
            id integer primary key autoincrement,
            clip_id text not null references clips(id) on delete cascade,
            explanation_id text not null references explanations(id) on delete cascade,
            key text not null,
            outcome text not null,
            unique (clip_id, key)
        );
        create index corrected_outcomes_by_explanation on corrected_outcomes(explanation_id);
        insert into preferences select '{OUTCOMES_PENDING}', 'true' from corrections limit 1;
    """)
