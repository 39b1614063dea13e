"""Readers for a corpus of any layout, and for its audio."""

from collections.abc import Sequence
from pathlib import Path

from sayso.audio import RATE, Samples, read_audio
from sayso.audio.directories import AUDIO_SUFFIXES
from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.progress import map_on_all_cores
from sayso.corpus.clips import Clip, Corpus, Part
from sayso.corpus.layouts import read_layout
from sayso.corpus.names import infer_speakers, unify_spellings


def read_corpus(path: Path | str, part: Part = "all", *, has_sentences: bool = False) -> Corpus:
    """List the utterances of a corpus in any layout of docs/recordings.md, without their audio.

    `part` matters if the corpus has its own split, such as train and test directories. Clips are
    sorted, so the order of a manifest's rows changes nothing. If it `has_sentences`, the number of
    distinct labels is unlimited.
    """
    path = Path(path)
    if not path.exists():
        raise SaysoError(f"{path}: no such directory or manifest")
    if path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
        raise SaysoError(f"{path}: one recording; expected a corpus directory or a manifest")
    listed = read_layout(path, part)
    clips, spelling_notes = unify_spellings(listed.clips)
    _check_size(path, clips, has_sentences)
    clips = sorted(infer_speakers(clips), key=lambda clip: (clip.word, clip.path.parts))
    notes = (*listed.notes, *spelling_notes, *_describe_unknown_speakers(clips))
    return Corpus(tuple(clips), listed.background, notes)


def read_clips(clips: Sequence[Clip], rate: int = RATE) -> list[Samples]:
    """Read the audio of `clips` on all cores. One error names every file that cannot be read."""
    results = try_read_clips(clips, rate)
    errors = [str(result) for result in results if isinstance(result, SaysoError)]
    if len(errors) > 1:
        errors.insert(0, f"{len(errors):,} files cannot be read; repair or remove them:")
    if errors:
        raise SaysoError("\n".join(errors))
    return [result for result in results if not isinstance(result, SaysoError)]


def try_read_clips(clips: Sequence[Clip], rate: int = RATE) -> list[Samples | SaysoError]:
    """Return the audio of each of `clips`, or the error that reading it raised."""
    samples_read = 0

    def read_clip(clip: Clip) -> Samples | SaysoError:
        nonlocal samples_read
        try:
            samples = read_audio(clip.path, rate)
        except SaysoError as error:
            return SaysoError(str(error))  # The copy drops the traceback, which holds the audio.
        samples_read += len(samples)
        if samples_read > limits.MAX_CORPUS_HOURS * 3600 * rate:
            raise SaysoError(f"the clips last over the limit of {limits.MAX_CORPUS_HOURS} hours")
        return samples

    return map_on_all_cores(read_clip, clips, "Reading utterances")


def _check_size(path: Path, clips: Sequence[Clip], has_sentences: bool) -> None:
    keyword_count = len({clip.word for clip in clips})
    if not clips:
        raise SaysoError(f"{path}: no clips to use")
    if keyword_count > limits.MAX_KEYWORDS and not has_sentences:
        raise SaysoError(f"{path}: {keyword_count:,} keywords; the limit is {limits.MAX_KEYWORDS}")
    if len(clips) > limits.MAX_CLIPS:
        raise SaysoError(f"{path}: {len(clips):,} clips; the limit is {limits.MAX_CLIPS:,}")


def _describe_unknown_speakers(clips: Sequence[Clip]) -> list[str]:
    unknown = [clip.path for clip in clips if clip.speaker is None]
    if not unknown:
        return []
    return [
        f"The speaker of {len(unknown):,} of {len(clips):,} clips, such as {unknown[0]}, is "
        "unknown, so this corpus cannot measure accuracy on unseen speakers. Name files "
        "SPEAKER_TAKE.wav, or fill in a manifest's speaker column."
    ]
