"""The worker job that transcribes a clip. A cancelled or killed job resumes from its checkpoint."""

import re
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from sceneproof.atomic_write import write_atomically
from sceneproof.domain.clip import Clip
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job
from sceneproof.domain.records import Transcript
from sceneproof.domain.revisions import compute_digest
from sceneproof.inference.packs.catalog import get_speech_model, load_extras
from sceneproof.inference.packs.install import verify_model_directory
from sceneproof.service.worker.resources import Resources
from sceneproof.service.worker.source_merging import merge_sources

_MAX_PROMPT_BYTES = 600  # About the 223 tokens of Whisper's prompt limit.
_PLACEHOLDER_NAME_PATTERN = re.compile(
    r".|.*\d\W*"
)  # Labels such as "I", "S01" and "Speaker 2" are not spoken.


def build_prompt(names: Iterable[str], terms: Iterable[str]) -> str:
    """Return Whisper's prompt: all of `terms`, and as many speaker `names` as fit its limit."""
    entries = list(dict.fromkeys(filter(None, (" ".join(term.split()) for term in terms))))
    if (size := len(", ".join(entries).encode())) > _MAX_PROMPT_BYTES:
        raise InputError(f"The terms take {size} bytes, and the limit is {_MAX_PROMPT_BYTES}.")
    # A prompt in capitals makes the model write in capitals.
    for name in dict.fromkeys(name.title() if name.isupper() else name for name in names):
        is_within_limit = len(", ".join([*entries, name]).encode()) <= _MAX_PROMPT_BYTES
        if (
            is_within_limit
            and name not in entries
            and not _PLACEHOLDER_NAME_PATTERN.fullmatch(name)
        ):
            entries.append(name)
    return ", ".join(entries)


def transcribe_clip(
    resources: Resources,
    clip: Clip,
    translate: bool,
    prompt: str = "",
    model_name: str | None = None,
    language: str | None = None,
) -> Job[Transcript]:
    """Transcribe every audio source of `clip`, resuming from a checkpoint if there is one.

    `translate` gives English lines, and `prompt` lists terms to expect. `model_name` defaults to
    the pack's model, and `language`, an ISO 639 code, to the detected language.
    """
    from sceneproof.inference.onnx.speech import Checkpoint, Speech, TranscriptionOptions, Whisper
    from sceneproof.media.audio_sources import find_sources
    from sceneproof.media.language import get_language_name
    from sceneproof.media.source import replace_lines
    from sceneproof.media.video_source import get_clip_cache_directory

    assert clip.video
    extra = load_extras().get(model_name or "")
    model_directory = (
        verify_model_directory(extra.models["speech"])
        if extra
        else resources.load_pack().get_model_directory("speech")
    )
    language = language and re.split("[-_]", language.strip().lower())[0]  # "pt-BR" is "pt".
    options = TranscriptionOptions(translate, prompt, language)
    whisper = Whisper(model_directory, options)
    file_name = f"transcript-{model_directory.name}-{compute_digest(options)}.json"
    checkpoint_path = get_clip_cache_directory(clip.id, resources.cache_dir) / file_name
    transcripts: list[Speech] = []
    checkpoint = Checkpoint()
    with suppress(OSError, ValueError, msgspec.DecodeError):
        state_type = tuple[list[Speech], Checkpoint]
        transcripts, checkpoint = msgspec.json.decode(checkpoint_path.read_bytes(), type=state_type)

    def save_checkpoint(checkpoint: Checkpoint) -> None:
        with suppress(OSError):  # A full disk only prevents resuming.
            checkpoint_path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(checkpoint_path, msgspec.json.encode((transcripts, checkpoint)))

    sources = yield from find_sources(clip.video, language and get_language_name(language))
    for source in sources[len(transcripts) :]:
        if source.is_difference and any(speech.lines for speech in transcripts):
            break
        samples = source.read_samples(clip.video, checkpoint.offset)
        job = whisper.transcribe_samples(samples, clip.duration or 0, checkpoint, save_checkpoint)
        transcripts.append((yield from job))
        checkpoint = Checkpoint()
    with suppress(OSError):
        checkpoint_path.unlink()
    lines, voices = merge_sources(transcripts, language)
    detected_language = next((speech.language for speech in transcripts if speech.lines), None)
    clip = replace_lines(clip, lines, "English" if translate else language or detected_language)
    origin = format_machine_origin(translate, prompt, model_name, language)
    return Transcript(clip.revision, origin, clip.language if lines else None, lines, voices=voices)


def format_machine_origin(
    translate: bool, prompt: str = "", model_name: str | None = None, language: str | None = None
) -> str:
    """Return the origin of a transcript made with these arguments of `transcribe_clip`."""
    action = "Translated into English" if translate else "Transcribed"
    origin = f"{action} by {get_speech_model(model_name).name}"
    origin += f", language {language}" if language else ""
    return f"{origin}, expecting {prompt}" if prompt else origin


def format_aligned_origin(origin: str | None) -> str:
    """Return the origin of a transcript from `origin` after its alignment to the speech."""
    return f"{origin}, aligned to the speech"
