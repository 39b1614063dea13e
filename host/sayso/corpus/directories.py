"""Corpora with one directory per keyword, including Speech Commands."""

from pathlib import Path

from sayso.audio.directories import AUDIO_SUFFIXES, list_files, list_visible_entries
from sayso.base.errors import SaysoError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.base.tables import read_text
from sayso.corpus.clips import Clip, Corpus, Part
from sayso.corpus.labels import is_background
from sayso.corpus.names import format_paths


def read_keyword_directories(root: Path, part: Part) -> Corpus:
    """List the utterances under `root`. Speakers are set only where subdirectories name them."""
    entries = list_visible_entries(root)
    directories = [root / e.name for e in entries if e.is_dir() and not e.name.startswith("_")]
    files = [root / entry.name for entry in entries if not entry.is_dir()]
    background = list(find_background_files(root))
    clips: list[Clip] = []
    non_audio: list[Path] = []
    empty: list[Path] = []
    notes: list[str] = []
    for directory in directories:
        listing = list_files(directory)
        non_audio += listing.non_audio
        if not listing.audio:
            empty.append(directory)
        elif is_background(directory.name) and _has_edge_impulse_names(directory, listing.audio):
            background += listing.audio
            notes.append(f"Background, not a keyword: {directory}.")
        else:
            clips += _create_keyword_clips(directory, listing.audio)
            if is_background(directory.name):
                notes.append(
                    f'"{directory.name}" is a keyword. If its directory holds background, rename '
                    f'it to "_{directory.name}".'
                )
    _reject_other_layouts(root, files, clips)

    root_audio = [f for f in files if f.suffix.lower() in AUDIO_SUFFIXES]
    skipped = {
        "files that are not audio": non_audio,
        "directories with no audio": empty,
        "audio outside the keyword directories": root_audio,
    }
    notes += [f"Skipped {kind}: {format_paths(paths)}." for kind, paths in skipped.items() if paths]
    selected = _apply_split_lists(root, clips, part)
    if not selected:
        raise SaysoError(f"{root}: the corpus's lists assign none of its clips to {part}ing")
    if len(selected) < len(clips):
        notes.append(
            f"Using the {len(selected):,} of {len(clips):,} clips that the corpus's lists "
            f"assign to {part}ing."
        )
    return Corpus(tuple(selected), tuple(background), tuple(notes))


def find_background_files(root: Path) -> tuple[Path, ...]:
    """Return the audio in subdirectories of `root` such as `_background_noise_` and `_unknown_`."""
    names = [entry.name for entry in list_visible_entries(root) if entry.is_dir()]
    directories = [root / name for name in names if name.startswith("_") and is_background(name)]
    return tuple(path for directory in directories for path in list_files(directory).audio)


def _has_edge_impulse_names(directory: Path, paths: list[Path]) -> bool:
    return all(
        to_match_key(path.stem).startswith(f"{to_match_key(directory.name)}.") for path in paths
    )


def _create_keyword_clips(directory: Path, paths: list[Path]) -> list[Clip]:
    try:
        keyword = normalize_keyword(directory.name)
    except SaysoError as error:
        raise SaysoError(f"{directory.parent}: {error}; rename its directory") from error
    depth = len(directory.parts)
    return [
        Clip(
            path, keyword, to_match_key(path.parts[depth]) if len(path.parts) > depth + 1 else None
        )
        for path in paths
    ]


def _reject_other_layouts(root: Path, files: list[Path], clips: list[Clip]) -> None:
    tables = [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    if tables and len({clip.word for clip in clips}) < 2:
        raise SaysoError(f"{root}: no keyword directories; for a manifest, give {tables[0]}")
    if not clips:
        raise SaysoError(
            f"{root}: no recordings in keyword directories, as in {root / 'stop' / 'ayse_01.wav'}"
        )


def _apply_split_lists(root: Path, clips: list[Clip], part: Part) -> list[Clip]:
    """Return the `clips` of `part` in Speech Commands' split. Unlisted clips are for training."""
    testing = _read_split_list(root / "testing_list.txt")
    validation = _read_split_list(root / "validation_list.txt")
    held_out = testing | validation
    if part == "all" or not held_out:
        return clips

    def get_key(clip: Clip) -> str:
        return to_match_key(clip.path.relative_to(root).with_suffix("").as_posix())

    if part == "train":
        return [clip for clip in clips if get_key(clip) not in held_out]
    return [clip for clip in clips if get_key(clip) in (testing or validation)]


def _read_split_list(path: Path) -> set[str]:
    """Return the paths that `path` lists, without extensions: corpora are often re-encoded."""
    lines = read_text(path).replace("\\", "/").splitlines() if path.exists() else []
    return {
        to_match_key(line).removeprefix("./").rsplit(".", 1)[0] for line in lines if line.strip()
    }
