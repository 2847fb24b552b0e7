"""A directory of small transcripts for queries across clips."""

from tests.service.sample_clip import write_subtitles

TALKS = {
    "talk 1": ("Ada: The storm broke the lighthouse lamp.", "Bo: The ferry hit the rocks."),
    "talk 2": ("Cleo: Nice weather.", "Cleo: Anna sold the boat.", "Dev: The ferry was late."),
    "talk 10": ("Eve: The bakery opened.", "Eve: Lovely.", "Eve: Anna moved to Oslo."),
}


def write_talks(directory, talks=TALKS):
    """Write each of `talks` to `directory` as a subtitle file, and return `directory`."""
    directory.mkdir(exist_ok=True)
    for name, lines in talks.items():
        write_subtitles(directory / f"{name}.srt", lines)
    return directory


def build_filler_talks(count):
    """Return `count` transcripts that are irrelevant to every test query, by title."""
    return {
        f"filler {index}": (f"Gus: Parcel number{index} arrived.", "Hal: Good.")
        for index in range(count)
    }
