"""Detection of a corpus's layout from its directory. An ambiguous layout is rejected."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sayso.audio.directories import list_files, list_visible_entries
from sayso.base.errors import SaysoError
from sayso.corpus import edge_impulse
from sayso.corpus.clips import Corpus, Part
from sayso.corpus.directories import find_background_files, read_keyword_directories
from sayso.corpus.edge_impulse import INFO_LABELS, has_label_in_name
from sayso.corpus.labels import Split, is_background, parse_split, select_splits
from sayso.corpus.manifest import (
    METADATA,
    VALIDATED,
    has_keyword_column,
    read_common_voice,
    read_manifest,
)
from sayso.corpus.names import format_paths


def read_layout(path: Path, part: Part) -> Corpus:
    """List the utterances of `path`, a directory or a manifest, with their labels as written."""
    if not path.is_dir():
        return _read_label_file(path, part)[0]
    if manifests := _find_manifests(path):
        return _read_manifest_directory(path, manifests, part)
    directories = [child for child in _list_subdirectories(path) if not child.name.startswith("_")]
    if splits := _find_splits(directories):
        return _read_splits(path, directories, splits, part)
    if not directories and parse_split(path.resolve().name) and not _list_subdirectories(path):
        return _read_flat_directory(path)
    for directory in directories:
        if manifests := _find_manifests(directory):
            raise SaysoError(
                f"{path}: {directory.name} could be a keyword, but {manifests[0].name} makes it a "
                f"separate corpus; give {directory}, or move that file away"
            )
    unused = [path / name for name in (VALIDATED, *METADATA) if (path / name).is_file()]
    if unused and len(directories) < 2:
        return _read_label_file(unused[0], part)[0]  # This raises an error that names the cause.
    if (path / "metadata.parquet").is_file() and not unused:
        raise SaysoError(f"{path}: metadata.parquet cannot be read; save it as metadata.csv")
    corpus = read_keyword_directories(path, part)
    notes = [f"{file} has no word column, so the directories name the keywords." for file in unused]
    return replace(corpus, notes=(*notes, *corpus.notes))


def _find_manifests(directory: Path) -> list[Path]:
    """Return the manifests in `directory` with which other tools label its recordings."""
    tables = [directory / name for name in (VALIDATED, *METADATA)]
    manifests = [table for table in tables if table.is_file() and has_keyword_column(table)]
    return manifests + [directory / INFO_LABELS] * (directory / INFO_LABELS).is_file()


def _read_label_file(path: Path, part: Part) -> tuple[Corpus, set[Path]]:
    reader = edge_impulse.read_info_labels if path.suffix.lower() == ".labels" else read_manifest
    return reader(path, part)


def _read_manifest_directory(root: Path, manifests: list[Path], part: Part) -> Corpus:
    if len(manifests) > 1:
        names = " and ".join(file.name for file in manifests)
        raise SaysoError(f"{root}: both {names} label the recordings; give the one to use")
    if manifests[0].name == VALIDATED:  # Common Voice's unlisted clips failed their review.
        return read_common_voice(root, part)
    corpus, listed = _read_label_file(manifests[0], part)
    background = [path for path in find_background_files(root) if path not in listed]
    notes = list(corpus.notes)
    if unlisted := sorted(set(list_files(root).audio) - listed - set(background)):
        notes.append(
            f"Skipped audio that {manifests[0].name} does not list: {format_paths(unlisted)}."
        )
    return Corpus(corpus.clips, (*corpus.background, *background), tuple(notes))


def _find_splits(directories: list[Path]) -> dict[Path, Split]:
    """Return the `directories` that are dataset splits, not keywords with names like "train"."""
    splits = {path: split for path in directories if (split := parse_split(path.name))}
    remaining = [directory for directory in directories if directory not in splits]
    if "train" not in splits.values():
        return {}
    if any(not is_background(path.name) and list_files(path).audio for path in remaining):
        splits = {path: split for path, split in splits.items() if _is_corpus_candidate(path)}
        if "train" not in splits.values() or len(set(splits.values())) < 2:
            return {}
    # Subdirectories that other keywords also have are speakers.
    speakers = _list_child_names(splits) & _list_child_names(set(directories) - set(splits))
    return {} if speakers else splits


def _is_corpus_candidate(directory: Path) -> bool:
    if _list_subdirectories(directory) or _find_manifests(directory):
        return True
    audio = list_files(directory).audio
    has_labels = bool(audio) and all(map(has_label_in_name, audio))
    return has_labels and directory.name.lower().endswith("ing")


def _read_splits(root: Path, paths: list[Path], splits: dict[Path, Split], part: Part) -> Corpus:
    non_empty = {
        f: split for f, split in splits.items() if split == "train" or list_visible_entries(f)
    }
    requested = select_splits(part, non_empty.values())
    selected = [directory for directory in non_empty if non_empty[directory] in requested]
    corpora = [read_layout(directory, "all") for directory in selected]
    notes = [f"Using {format_paths(selected)}.", *(n for c in corpora for n in c.notes)]
    if remaining := [path for path in paths if path not in splits]:
        notes.append(f"Skipped directories beside the splits: {format_paths(remaining)}.")
    return Corpus(
        tuple(clip for corpus in corpora for clip in corpus.clips),
        find_background_files(root) + tuple(path for c in corpora for path in c.background),
        tuple(dict.fromkeys(notes)),
    )


def _read_flat_directory(directory: Path) -> Corpus:
    """Read a directory such as `training` that holds the recordings directly."""
    listing = list_files(directory)
    edge_impulse.reject_non_audio_samples(listing.non_audio)
    if not listing.audio:
        raise SaysoError(f"{directory}: no recordings")
    if unlabelled := [path for path in listing.audio if not has_label_in_name(path)]:
        raise SaysoError(
            f"{directory}: this could be a keyword or a corpus split, and no label names the "
            f"keyword of {unlabelled[0].name}. Start each name with its keyword and a dot, as Edge "
            "Impulse does, or use one directory per keyword, or list the files in a manifest"
        )
    return edge_impulse.read_labelled_names(listing.audio)


def _list_subdirectories(directory: Path) -> list[Path]:
    return [directory / entry.name for entry in list_visible_entries(directory) if entry.is_dir()]


def _list_child_names(directories: Iterable[Path]) -> set[str]:
    return {child.name for directory in directories for child in _list_subdirectories(directory)}
