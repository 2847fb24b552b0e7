"""Runs pip without extracting llama.cpp's web UI, which the build does not use.

That directory has paths of 190 characters. pip prefixes 70 more and the temporary directory, and
Windows allows 259 unless an administrator lifts the limit. pip cannot download a source archive
without extracting it, so those members are filtered out of the archive's listing.
"""

import runpy
from tarfile import TarFile, TarInfo
from unittest.mock import patch

_WEB_UI_PATH = "/vendor/llama.cpp/ui/"
_original_getmembers = TarFile.getmembers


def _filter_members(archive: TarFile) -> list[TarInfo]:
    return [member for member in _original_getmembers(archive) if _WEB_UI_PATH not in member.name]


if __name__ == "__main__":
    with patch.multiple(
        TarFile, getmembers=_filter_members, __iter__=lambda archive: iter(_filter_members(archive))
    ):
        runpy.run_module("pip", run_name="__main__", alter_sys=True)
