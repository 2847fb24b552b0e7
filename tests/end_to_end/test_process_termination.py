"""Kills processes at random times. Every write that was reported as complete must persist."""

import itertools
import multiprocessing
import random
import time
from contextlib import suppress

import psutil

from sceneproof.domain.library import StepRef
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import build_leaf, store_proof, write_subtitles

KILL_COUNT = 50
TIMEOUT_SECONDS = 60


def write_until_killed(home, source, prefix, connection):
    session = Workspace(home).open(source)
    for number in itertools.count():
        name = f"{prefix}-{number}"
        store_proof(session, build_leaf(session, "The ferry hit the rocks.", 1), name)
        connection.send(("explanation", name))
        session.edit.note(StepRef(name, 0), name)
        connection.send(("note", name))
        session.edit.name_speaker(range(4), name)
        connection.send(("speaker", name))


def test_committed_writes_persist_when_concurrent_processes_are_killed(home, tmp_path):
    source, rng = write_subtitles(tmp_path / "ferry.srt"), random.Random(6)
    process_context = multiprocessing.get_context("forkserver")
    process_context.set_forkserver_preload(
        [__name__, "sceneproof.media.source", "sceneproof.proving.propagation"]
    )
    completed_writes = []
    for round_index in range(KILL_COUNT // 2):
        processes = []
        for prefix in (f"a{round_index}", f"b{round_index}"):
            connection, sender = process_context.Pipe(duplex=False)
            process = process_context.Process(
                target=write_until_killed, args=(home, source, prefix, sender)
            )
            process.start()
            sender.close()
            processes.append((process, connection))
        if round_index % 5:  # Every fifth round kills during library initialization.
            assert processes[0][1].poll(TIMEOUT_SECONDS)
        for process, connection in processes:
            time.sleep(rng.uniform(0, 0.04))
            assert process.is_alive()
            process.kill()
            process.join()
            with connection, suppress(EOFError):
                while True:
                    completed_writes.append(connection.recv())

    with Workspace(home) as workspace:
        workspace.check_library()
        session = workspace.open(source)
        proofs = {
            explanation.id: explanation.outcome.proof for explanation in session.explanations()
        }
        persisted_writes = {
            ("explanation", name) for name, proof in proofs.items() if proof.evidence
        }
        persisted_writes |= {("note", proof.note) for proof in proofs.values()}
        persisted_writes |= {("speaker", edit.label.split()[1]) for edit in session.edit.log()}
        assert {kind for kind, _ in completed_writes} == {"explanation", "note", "speaker"}
        assert persisted_writes >= set(completed_writes)
        assert len({line.speaker for line in session.clip.lines}) == 1


def test_queries_complete_after_worker_is_killed(workspace, tmp_path):
    session, rng = workspace.open(write_subtitles(tmp_path / "ferry.srt")), random.Random(6)
    expected = session.check("The ferry hit the rocks.").result(TIMEOUT_SECONDS).outcome
    for _ in range(4):
        worker = psutil.Process(workspace.engine.worker.pid)
        tasks = [session.check("The ferry hit the rocks.") for _ in range(5)]
        time.sleep(rng.uniform(0, 0.02))
        worker.kill()
        tasks.append(session.check("The ferry hit the rocks."))
        assert [task.result(TIMEOUT_SECONDS).outcome for task in tasks] == [expected] * 6
    assert len(session.explanations()) == 25
