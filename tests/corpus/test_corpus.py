import os
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import write_wav
from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.corpus import Clip, read_clips, read_corpus, to_match_key

DECOMPOSED = unicodedata.normalize("NFD", "üç")


def get_labels(corpus):
    return [(clip.word, clip.speaker) for clip in corpus.clips]


def test_the_speaker_comes_from_the_name_prefix_or_a_subdirectory(tree):
    corpus = read_corpus(tree("go/Ayse_01.wav", "go/omar/x_1.wav", "lights on/ayse_2_b.FLAC"))
    assert get_labels(corpus) == [("go", "ayse"), ("go", "omar"), ("lights on", "ayse")]
    assert corpus.speakers_known
    assert corpus.notes == ()


@pytest.mark.parametrize(
    "names",
    [
        ("go/1.wav", "stop/1.wav"),
        ("go/go_1.wav", "stop/Stop_1.wav"),
        ("lights on/lights_on_1.wav", "lights off/lights_off2.wav"),
        ("lights_on/lights_on_1.wav", "lights_off/lights_off_1.wav", "go up/GoUp_1.wav"),
        ("go/REC001_a.wav", "stop/REC001_a.wav"),
        ("go/New Recording_1.wav", "stop/New Recording_1.wav"),
        ("go/20240131_1200.wav", "go/20240131_1201.wav", "stop/20240131_1202.wav"),
        ("one/1_theo_0.wav", "one/1_theo_1.wav", "two/2_theo_0.wav"),
        ("go/red_1.wav", "go/red_2.wav", "stop/blue_1.wav"),
        ("go/1_a.wav", "go/1_b.wav", "go/2_a.wav", "stop/3_a.wav", "up/2_a.wav"),
        ("go/01_hall.wav", "go/02_hall.wav", "stop/01_hall.wav"),
    ],
)
def test_names_without_a_speaker_yield_none_and_a_note(tree, names):
    corpus = read_corpus(tree(*names))
    assert corpus.speakers == ()
    assert not corpus.speakers_known
    assert "is unknown" in corpus.notes[0]


def test_valid_speaker_names_do_not_validate_numeric_prefixes(tree):
    corpus = read_corpus(tree("one/ann_1.wav", "two/ann_1.wav", "one/1_x.wav", "two/2_x.wav"))
    assert corpus.speakers == ("ann",)


def test_numeric_prefixes_with_several_utterances_are_speakers(tree):
    assert read_corpus(tree("go/01_a.wav", "go/01_b.wav", "up/01_a.wav")).speakers == ("01",)


def test_spellings_of_one_keyword_are_merged(tree):
    corpus = read_corpus(tree("üç/a_1.wav", f"{DECOMPOSED}/a_2.wav", "ÜÇ/a_3.wav", "iki/a_1.wav"))
    assert corpus.words == ("iki", "üç")
    assert len(corpus.clips) == 4
    assert corpus.notes == ('Read "ÜÇ" as "üç": they are spellings of one keyword.',)


def test_keys_ignore_letter_case_but_keep_distinct_letters():
    assert to_match_key("İKİ") == to_match_key(" iki\u200b")
    assert to_match_key("ｓｔｏｐ") == to_match_key("Stop.")
    assert to_match_key("Maße") != to_match_key("Masse")
    assert to_match_key("kır") != to_match_key("kir")


@given(st.text())
def test_a_key_is_the_same_in_either_unicode_form(text):
    assert to_match_key(unicodedata.normalize("NFD", text)) == to_match_key(text)


def test_system_files_are_ignored_and_other_skipped_files_are_reported(tree):
    root = tree("go/a_1.wav", "go/._a_1.wav", "go/.DS_Store", "go/Thumbs.db", "_old/a_1.wav")
    assert read_corpus(root).notes == ()
    assert read_corpus(tree("go/a_1.m4a")).notes == ()
    corpus = read_corpus(tree("go/notes.txt", "up/a_1.wav.bak", "loose.wav", "README"))
    assert get_labels(corpus) == [("go", "a")]
    for name in ("notes.txt", "a_1.wav.bak", "loose.wav", f"no audio: {root / 'up'}"):
        assert name in " ".join(corpus.notes)


def test_speech_commands_lists_split_the_corpus(tree):
    root = tree(*(f"go/{name}_nohash_0.wav" for name in "abc"), "_background_noise_/hum.wav")
    (root / "testing_list.txt").write_text("go/a_nohash_0.wav\r\n\r\n")
    (root / "validation_list.txt").write_text("go\\b_nohash_0.wav\n")
    assert read_corpus(root, "train").speakers == ("c",)
    assert read_corpus(root, "test").speakers == ("a",)
    assert read_corpus(root, "all").speakers == ("a", "b", "c")
    assert "Using the 1 of 3 clips" in read_corpus(root, "train").notes[0]
    assert read_corpus(root).background == (root / "_background_noise_" / "hum.wav",)


def test_split_lists_that_select_no_clip_are_reported(tree):
    root = tree("go/a_nohash_0.wav")
    (root / "testing_list.txt").write_text("up/b_nohash_0.wav")
    with pytest.raises(SaysoError, match="lists assign none of its clips to testing"):
        read_corpus(root, "test")


@pytest.mark.parametrize(("train", "test"), [("train", "val"), ("Training", "Testing")])
def test_splits_are_detected_beside_background_directories(tree, train, test):
    hum = "_background_noise_/hum.wav"
    root = tree(f"{train}/go/x_1.wav", f"{test}/go/y_1.wav", "noise/fan_1.wav", hum)
    corpus = read_corpus(root, "train")
    assert (get_labels(corpus), corpus.background) == ([("go", "x")], (root / hum,))
    assert str(root / "noise") in corpus.notes[-1]
    assert get_labels(read_corpus(root, "test")) == [("go", "y")]


def test_train_and_test_directories_are_splits_unless_beside_keywords(tree):
    root = tree("a/train/go/x_1.wav", "a/test/go/y_1.wav", "b/train/x_1.wav", "b/test/x_1.wav")
    assert get_labels(read_corpus(root / "a", "train")) == [("go", "x")]
    assert get_labels(read_corpus(root / "a", "test")) == [("go", "y")]
    with pytest.raises(SaysoError, match="could be a keyword or a corpus split"):
        read_corpus(root / "b", "train")
    assert read_corpus(tree("b/go/x_1.wav") / "b", "train").words == ("go", "test", "train")
    tree("c/train/ann/1.wav", "c/test/ann/1.wav", "c/go/ann/1.wav")
    assert read_corpus(root / "c", "train").words == ("go", "test", "train")


@pytest.mark.parametrize(
    "text",
    [
        "file,word,speaker\nclips/1.wav,go,ann\nclips/üç.wav,üç,bo\n",
        "\ufeffMy corpus;;\r\n;;\r\nSpeaker ;WORD;File name\r\nBo;üç;clips\\üç.wav\r\n"
        "Ann; go ;CLIPS/1.WAV\r\n;;\r\n",
        f"file\tnote\tword\tspeaker\n./clips/1.wav\ta, b\tgo\tann\nclips/{DECOMPOSED}.wav\t\t"
        f"{DECOMPOSED}\tbo",
    ],
)
def test_a_manifest_parses_identically_in_any_csv_dialect(tree, text):
    root = tree("clips/1.wav", "clips/üç.wav")
    (root / "manifest.csv").write_bytes(text.encode())
    corpus = read_corpus(root / "manifest.csv")
    assert get_labels(corpus) == [("go", "ann"), ("üç", "bo")]
    assert [clip.path for clip in corpus.clips] == [root / "clips/1.wav", root / "clips/üç.wav"]


def test_every_invalid_manifest_row_is_reported_by_line(tree):
    manifest = tree("1.wav", "2.wav") / "manifest.csv"
    manifest.write_text("file,word\n1.wav,go\n1.wav,up\n3.wav,go\n2.wav,\n2.wav,on,off\n")
    with pytest.raises(SaysoError) as error:
        read_corpus(manifest)
    lines = str(error.value).splitlines()
    causes = ["3: .*another keyword", "4: no file", '5: the column "word"', "6: more cells"]
    assert len(lines) == len(causes)
    for cause in causes:
        error.match(f"manifest.csv, line {cause}")


@given(st.lists(st.sampled_from([*'1,;\n"/\\\0 ', "go", "..", "x" * 300])).map("".join))
def test_any_manifest_yields_existing_files_or_an_error_with_its_path(tmp_path_factory, body):
    root = tmp_path_factory.getbasetemp()
    (root / "1").touch()
    (root / "any.csv").write_text("file,word\n1,go\n" + body)
    try:
        corpus = read_corpus(root / "any.csv")
    except SaysoError as error:
        assert "any.csv" in str(error)
    else:
        assert all(clip.path.is_file() and clip.word for clip in corpus.clips)


@pytest.mark.parametrize(
    ("names", "given_path", "message"),
    [
        ((), "missing", "no such directory"),
        (("a_1.wav",), "", "no recordings in keyword directories"),
        (("a_1.wav",), "a_1.wav", "one recording"),
        (("clips/1.wav", "manifest.csv"), "", "for a manifest, give .*manifest.csv"),
        (("manifest.csv",), "manifest.csv", "no header row"),
        ((os.fsdecode(b"\xfc\xe7/a_1.wav"),), "", "not UTF-8"),
        (("x" * 121 + "/a_1.wav",), "", "over 120 bytes"),
        (tuple(f"{n}/a_1.wav" for n in range(101)), "", "101 keywords; the limit is 100"),
    ],
)
def test_an_invalid_corpus_is_rejected_with_the_cause(tree, names, given_path, message):
    with pytest.raises(SaysoError, match=message):
        read_corpus(tree(*names) / given_path)


def test_clip_count_and_duration_limits_are_enforced(tmp_path, monkeypatch):
    for index in range(3):
        write_wav(tmp_path / f"go/a_{index}.wav", np.zeros(8000, np.int16))
    clips = read_corpus(tmp_path).clips
    manifest = tmp_path / "go/manifest.csv"
    manifest.write_text("file,word\n" + "".join(f"{c.path},go\n" for c in clips))
    for name, limit in [("MAX_CORPUS_HOURS", 3 / 3600), ("MAX_CLIPS", 3), ("MAX_KEYWORDS", 1)]:
        monkeypatch.setattr(limits, name, limit)
    assert len(read_clips(read_corpus(manifest).clips)) == 3
    monkeypatch.setattr(limits, "MAX_CORPUS_HOURS", 2 / 3600)
    with pytest.raises(SaysoError, match="hours"):
        read_clips(clips)
    monkeypatch.setattr(limits, "MAX_CLIPS", 2)
    with pytest.raises(SaysoError, match="3 clips; the limit is 2"):
        read_corpus(tmp_path)
    with pytest.raises(SaysoError, match="more clips than the limit of 2"):
        read_corpus(manifest)


def test_one_error_names_every_unreadable_clip(tree):
    root = tree("go/a_1.wav", "go/a_3.m4a")
    write_wav(root / "go/a_2.wav", np.ones(10, np.int16))
    with pytest.raises(SaysoError, match=r"(?s)2 files.*a_1\.wav.*a_3\.m4a"):
        read_clips(read_corpus(root).clips)


def test_a_single_unreadable_clip_is_reported_without_a_summary(tree):
    root = tree("go/a_1.wav")
    with pytest.raises(SaysoError) as error:
        read_clips(read_corpus(root).clips)
    assert str(error.value).startswith(str(root / "go/a_1.wav"))


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (("go/01_a.wav", "go/01_b.wav"), ("01",)),
        (("go/1234_nohash_0.wav", "up/5678_nohash_0.wav"), ("1234", "5678")),
        (("go/j.doe_1.wav", "up/j.doe_1.wav"), ("j.doe",)),
    ],
)
def test_numeric_and_dotted_speaker_names_are_accepted(tree, names, speakers):
    assert read_corpus(tree(*names)).speakers == speakers


def test_only_synthesiser_voices_are_synthetic():
    speakers = ["espeak-en-001", "piper-en-us-john-medium", "piper", None]
    assert [Clip("a.wav", "go", name).synthetic for name in speakers] == [True, True, False, False]


@pytest.mark.parametrize(("count", "ending"), [(3, "2.txt."), (5, "2.txt and 2 more.")])
def test_a_note_names_three_files_and_counts_the_rest(tree, count, ending):
    root = tree("go/a_1.wav", *(f"go/{index}.txt" for index in range(count)))
    assert read_corpus(root).notes[0].endswith(ending)


def test_the_test_split_falls_back_to_validation_then_to_all_clips(tree):
    root = tree("go/a_1.x.wav", "go/a_1.y.wav")
    assert len(read_corpus(root, "test").clips) == 2
    (root / "validation_list.txt").write_text("go/a_1.y.wav")
    assert [clip.path.name for clip in read_corpus(root, "test").clips] == ["a_1.y.wav"]


def test_a_duplicate_row_counts_once_and_is_reported(tree):
    root = tree("1.wav", "2.wav", "clips/1.wav")
    (root / "manifest.csv").write_text(
        "Word\nfile,word,speaker\n1.wav,go,a\n2.wav,go,a\n1.wav,go,a"
    )
    corpus = read_corpus(root / "manifest.csv")
    assert [clip.path for clip in corpus.clips] == [root / "1.wav", root / "2.wav"]
    assert corpus.notes == (f"Ignoring duplicate rows for: {root / '1.wav'}.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,word", "no clips to use"),
        ("file,word,Word", 'two columns are named "word"'),
        ("file,word" + "\nx.wav,go" * 30, "line 21: .*\nLater lines were not checked.$"),
    ],
)
def test_an_invalid_manifest_is_rejected_with_the_cause(tmp_path, text, message):
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(SaysoError, match=message):
        read_corpus(tmp_path / "manifest.csv")
