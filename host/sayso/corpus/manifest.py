"""Corpora listed in a table: Sayso's manifests, Common Voice's, and Hugging Face's metadata."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.base.tables import Row, read_json_lines, read_rows
from sayso.corpus.clips import Clip, Corpus, Part
from sayso.corpus.labels import Split, SplitClip, build_corpus, parse_split
from sayso.corpus.locating import Locator
from sayso.corpus.names import format_paths, strip_separators
from sayso.model import SlotValue

METADATA = ("metadata.csv", "metadata.jsonl")
VALIDATED = "validated.tsv"

_TRANSCRIPTS = ("sentence", "transcription", "transcript", "text")
# These are the accepted titles of each column, in order of preference.
_COLUMNS = {
    "file": ("file", "filename", "filepath", "path", "audiofilename", "audio"),
    "word": ("word", "intent", "label", "command", "keyword", "class", *_TRANSCRIPTS),
    "speaker": ("speaker", "speakerid", "clientid"),
    "split": ("split",),
    "slots": ("slots",),
}
_END_OF_SENTENCE = re.compile(r"(?<=\w)\s*[.!?,。！？؟]+$")
_SAYSO_TITLES = ("word", "intent")
_MAX_ERRORS = 20


@dataclass(frozen=True)
class _Header:
    row: Row
    titles: list[str]
    """The column titles, reduced to lower-case letters."""

    def get_titles(self, column: str) -> list[str]:
        return [title for title in _COLUMNS[column] if title in self.titles]

    def get_cell(self, row: Row, title: str) -> str:
        text = "".join(row.cells[self.titles.index(title) :][:1])
        return _END_OF_SENTENCE.sub("", text) if title in _TRANSCRIPTS else text

    def get_value(self, row: Row, column: str) -> str:
        return "".join(self.get_cell(row, title) for title in self.get_titles(column)[:1])


def read_manifest(path: Path, part: Part) -> tuple[Corpus, set[Path]]:
    """Return the corpus that the table at `path` describes, and every file that it lists."""
    header, rows = _open_table(path)
    listed, notes = _read_clips(path, header, rows)
    if path.name.lower() in METADATA:
        recordings = _assign_splits(path.parent, header, listed)
    elif header.get_titles("word")[0] in _SAYSO_TITLES:  # Every label is then a keyword.
        return Corpus(tuple(listed), notes=tuple(notes)), {clip.path for clip in listed}
    else:
        recordings = [SplitClip(clip) for clip in listed]
    return build_corpus(recordings, part, notes), {clip.path for clip in listed}


def read_common_voice(directory: Path, part: Part) -> Corpus:
    """Return the validated clips, split by the speakers of `test.tsv` and `dev.tsv`.

    `train.tsv` is ignored, since it has only one clip of each sentence.
    """
    held_out: dict[str | None, Split] = {
        **dict.fromkeys(_read_speakers(directory / "dev.tsv"), "validation"),
        **dict.fromkeys(_read_speakers(directory / "test.tsv"), "test"),
    }
    listed, notes = _read_clips(directory / VALIDATED, *_open_table(directory / VALIDATED))
    return build_corpus(
        [SplitClip(clip, held_out.get(clip.speaker)) for clip in listed], part, notes
    )


def has_keyword_column(path: Path) -> bool:
    """Return whether the table at `path` has a file column and a keyword column."""
    return _find_header(_read_table(path)) is not None


def _read_table(path: Path) -> Iterator[Row]:
    return read_json_lines(path) if path.suffix.lower() == ".jsonl" else read_rows(path)


def _open_table(path: Path) -> tuple[_Header, Iterator[Row]]:
    rows = _read_table(path)
    header = _find_header(rows)
    if header is None:
        raise SaysoError(
            f"{path}: no header row with the columns file, word and (if known) speaker"
        )
    for column in _COLUMNS:
        for title in header.get_titles(column)[:1]:
            if header.titles.count(title) > 1:
                raise SaysoError(f'{path}, line {header.row.line}: two columns are named "{title}"')
    return header, (row for row in rows if row.cells != header.row.cells)


def _find_header(rows: Iterator[Row]) -> _Header | None:
    """Consume `rows` up to the header and return it, skipping any title rows."""
    for row in rows:
        header = _Header(
            row, ["".join(filter(str.isalpha, to_match_key(cell))) for cell in row.cells]
        )
        if header.get_titles("file") and header.get_titles("word"):
            return header
    return None


def _read_clips(
    path: Path, header: _Header, rows: Iterator[Row]
) -> tuple[dict[Clip, Row], list[str]]:
    root_locator = Locator(path.parent)
    in_clips = "clientid" in header.titles and (path.parent / "clips").is_dir()
    basename_locator = Locator(path.parent / "clips") if in_clips else root_locator
    clips: dict[Path, tuple[Clip, Row]] = {}
    duplicates: list[Path] = []
    errors: list[str] = []
    for row in rows:
        try:
            name, keyword = _parse_row(header, row)
            file = (root_locator if re.search(r"[/\\]", name) else basename_locator).find_file(name)
            speaker = to_match_key(header.get_value(row, "speaker")) or None
            clip = Clip(file, normalize_keyword(keyword), speaker, *_parse_sentence(header, row))
            if file in clips:
                duplicates.append(file)
            if clips.setdefault(file, (clip, row))[0] != clip:
                raise SaysoError(f"{file} is listed earlier with another keyword or speaker")
        except SaysoError as error:
            errors.append(f"{path}, line {row.line}: {error}")
        if len(errors) == _MAX_ERRORS:
            errors.append("Later lines were not checked.")
            break
        if len(clips) > limits.MAX_CLIPS:
            raise SaysoError(f"{path}: more clips than the limit of {limits.MAX_CLIPS:,}")
    if errors:
        raise SaysoError("\n".join(errors))
    notes = [f"Ignoring duplicate rows for: {format_paths(duplicates)}."] if duplicates else []
    return dict(clips.values()), notes


def _parse_row(header: _Header, row: Row) -> tuple[str, str]:
    if any(row.cells[len(header.titles) :]):
        raise SaysoError("more cells than the header has; quote a cell that holds the separator")
    for column in ("file", "word"):
        if not header.get_value(row, column):
            raise SaysoError(f'the column "{header.get_titles(column)[0]}" is empty')
    keyword = header.get_value(row, "word")
    preferred, *alternatives = header.get_titles("word")
    for alternative in alternatives if preferred not in _SAYSO_TITLES else ():
        label = strip_separators(header.get_cell(row, alternative))
        if label and label != strip_separators(keyword):
            raise SaysoError(
                f'either "{preferred}" or "{alternative}" could be the keyword, and they differ; '
                'rename the correct column to "word"'
            )
    return header.get_value(row, "file"), keyword


def _parse_sentence(header: _Header, row: Row) -> tuple[dict[str, SlotValue] | None, str | None]:
    """Return the slots and the text of `row`, each of them None if there is no such column."""
    texts = [header.get_cell(row, t) for t in header.get_titles("word")[1:] if t in _TRANSCRIPTS]
    text = next(filter(None, texts), None)
    if not header.get_titles("slots"):
        return None, text
    try:
        cell = header.get_value(row, "slots") or "{}"
        return msgspec.json.decode(cell, type=dict[str, SlotValue]), text
    except msgspec.DecodeError as error:
        cause = 'the slots must be a JSON object of integers and strings, such as {"minutes": 5}'
        raise SaysoError(cause) from error


def _assign_splits(directory: Path, header: _Header, listed: dict[Clip, Row]) -> list[SplitClip]:
    """Assign splits from a column, or from directory names if every file has such a directory."""

    def find_split(clip: Clip, row: Row) -> Split | None:
        names = [header.get_value(row, "split"), *clip.path.parent.parts[len(directory.parts) :]]
        return next(filter(None, map(parse_split, names)), None)

    recordings = [SplitClip(clip, find_split(clip, row)) for clip, row in listed.items()]
    if header.get_titles("split") or all(recording.split for recording in recordings):
        return recordings
    return [SplitClip(clip) for clip in listed]


def _read_speakers(path: Path) -> set[str]:
    if not path.is_file():
        return set()
    header, rows = _open_table(path)
    return {to_match_key(header.get_value(row, "speaker")) for row in rows}
