import pytest

from sceneproof.domain.errors import InputError
from sceneproof.service.batch_file import InvalidRow, read_rows

ROWS = """\
{"id": "a", "video": "clips/café.mp4", "question": "How many?", "options": ["1", "2"], "gold": 0}
{"id": 2, "dialogue": "Ada: One\u2028line.", "claim": "Ada speaks."}
{"id": "c", "events": [{"start": 0, "end": 1.5, "text": "It rains."}]}
"""


def read_bytes_as_rows(tmp_path, data):
    (tmp_path / "rows.jsonl").write_bytes(data)
    return read_rows(tmp_path / "rows.jsonl")


def test_rows_retain_ids_and_resolve_paths_relative_to_file(tmp_path):
    question, claim, events = read_bytes_as_rows(tmp_path, ROWS.encode())
    assert (question.video, question.fields["gold"]) == (tmp_path / "clips/café.mp4", 0)
    assert (claim.id, claim.query.is_claim) == (2, True)
    assert events.events[0].end == 1.5


@pytest.mark.parametrize(
    "data",
    [
        ROWS.encode("utf-8-sig"),
        ROWS.encode("utf-16"),
        ROWS.replace("\n", "\r\n").encode(),
        ROWS.replace("\n", "\n \n").encode(),
        ROWS.replace("\n", "\n\ufeff").encode(),
        ROWS.strip().encode(),
        ROWS.replace('"gold": 0', '"claim": NaN, "subtitles": null').encode(),
        ROWS.replace("clips/", "clips\\\\").encode(),
        ROWS.replace('"1", "2"', "1, 2").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "blank", "joined", "no-end", "nan", "backslash", "numbers"],
)
def test_encoding_and_format_variants_parse_identically(tmp_path, data):
    def extract_content(rows):
        return [(row.id, row.query, row.video, row.dialogue) for row in rows[:2]], rows[2:]

    assert extract_content(read_bytes_as_rows(tmp_path, data)) == extract_content(
        read_bytes_as_rows(tmp_path, ROWS.encode())
    )


@pytest.mark.parametrize(
    ("line", "row", "expected_error"),
    [
        ('{"id": "x", "video": "a.mp4"', None, "line 4"),
        ('{"video": "a.mp4", "claim": "It is."}', None, "`id`"),
        ('{"id": "x", "claim": "It is."}', "x", "`video`"),
        ('{"id": "x", "video": "a.mp4", "claim": "It is.", "question": "Is it?"}', "x", "one of"),
        ('{"id": "x", "video": "a.mp4", "question": "Is it?", "options": "yes"}', "x", "options"),
        ('{"id": "x", "events": [{"start": 0, "text": "It rains."}]}', "x", "`end`"),
        pytest.param('{"id": ' + "[" * 100_000, None, "line 4", id="nested"),
    ],
)
def test_invalid_row_reports_error_without_affecting_other_rows(
    tmp_path, line, row, expected_error
):
    *valid_rows, invalid_row = read_bytes_as_rows(tmp_path, (ROWS + line).encode())
    assert not any(isinstance(item, InvalidRow) for item in valid_rows)
    assert invalid_row.id == row
    assert expected_error in invalid_row.error


@pytest.mark.parametrize(
    ("data", "expected_error"),
    [(ROWS.encode("cp1252", "ignore"), "line 1 is not UTF-8"), (b"[\n1,\n2\n]", "each line")],
)
def test_invalid_encoding_or_format_raises_descriptive_error(tmp_path, data, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_bytes_as_rows(tmp_path, data)
