import json
from functools import partial

import pytest

from sceneproof.reasoning.reasoner import Reference
from sceneproof.service.workspace import Workspace
from tests.word_models import WordModels

ORIGINAL_QUESTION, RESOLVED_QUESTION = (
    "And who swam after that?",
    "Who swam after the ferry hit the rocks?",
)


class FollowUpModels(WordModels):
    """Knows one follow-up."""

    def __init__(self):
        super().__init__(
            reference={ORIGINAL_QUESTION: Reference.EVENT}, follow_up=RESOLVED_QUESTION
        )


@pytest.mark.parametrize("source", ["ferry.srt", "."])
def test_follow_up_prints_resolved_question_and_requires_previous_id(run_cli, monkeypatch, source):
    workspace_factory = partial(Workspace, None, FollowUpModels)
    monkeypatch.setattr("sceneproof.service.workspace.Workspace", workspace_factory)
    first_id = json.loads(run_cli("check", source, "The ferry hit the rocks", "--json").stdout)[
        "id"
    ]

    assert run_cli("ask", source, ORIGINAL_QUESTION, "--after", first_id).stdout.startswith(
        f"Understood as: {RESOLVED_QUESTION}"
    )
    result = json.loads(
        run_cli("ask", source, ORIGINAL_QUESTION, "--after", first_id, "--json").stdout
    )
    assert (result["question"], result["typed"]) == (RESOLVED_QUESTION, ORIGINAL_QUESTION)
    assert "Say more" in run_cli("ask", source, ORIGINAL_QUESTION, status=2).stderr
    assert "Say more" in run_cli("ask", ".", ORIGINAL_QUESTION, "--each", status=2).stderr
