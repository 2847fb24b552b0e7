import sys

import numpy as np
import pytest

from sceneproof.inference.cache import FrameCache

VALUES = np.arange(20_000, dtype=np.float32)


def test_corrupt_entry_is_recomputed(tmp_path):
    cache = FrameCache(tmp_path)
    cache.get_or_compute("model/clip@1", lambda: VALUES)
    assert cache.get_or_compute("model/clip@1", lambda: -VALUES)[1] == 1
    (entry_path,) = tmp_path.rglob("*.val")
    entry_path.write_bytes(entry_path.read_bytes()[:500] + b"junk" + entry_path.read_bytes()[504:])
    assert cache.get_or_compute("model/clip@1", lambda: -VALUES)[1] == -1
    cache.close()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX permissions.")
def test_new_cache_directory_has_owner_only_permissions(tmp_path):
    FrameCache(tmp_path / "frames").close()
    assert (tmp_path / "frames").stat().st_mode & 0o077 == 0


def test_deleting_a_clip_preserves_entries_of_other_clips(tmp_path):
    cache = FrameCache(tmp_path)
    for key in ("model/one@1", "model/two@1"):
        cache.get_or_compute(key, lambda: VALUES)
    cache.delete_clip("one")
    assert [
        cache.get_or_compute(key, lambda: -VALUES)[1] for key in ("model/one@1", "model/two@1")
    ] == [
        -1,
        1,
    ]
    cache.close()
