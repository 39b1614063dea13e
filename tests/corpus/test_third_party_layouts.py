"""Corpora as Edge Impulse, Common Voice and Hugging Face save them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base.errors import SaysoError
from sayso.corpus import read_corpus
from sayso.corpus.labels import is_background

EDGE_IMPULSE = (
    "training/lights_on.3ru1i9sh.ingestion-58-l4fdq.wav",
    "training/lights_off.3ru1ncp1.s1.wav",
    "training/noise.fan.wav.3ru2l7mi.wav",
    "testing/lights_on.40a263e2.wav",
    "testing/unknown.53f9636b.wav",
)


def list_clips(path, part="all"):
    """Return each utterance's file name, keyword and speaker, and the background file names."""
    corpus = read_corpus(path, part)
    utterances = [(clip.path.name, clip.word, clip.speaker) for clip in corpus.clips]
    return utterances, [file.name for file in corpus.background]


def make_entry(path, label, category="training", **fields):
    return {"path": path, "category": category, "label": {"type": "label", "label": label}} | fields


def write_labels(directory, *entries):
    (directory / "info.labels").write_text(json.dumps({"version": 1, "files": entries}))
    return directory


@pytest.mark.parametrize("extra_files", [(), ("README.txt", "extra/song.wav")])
def test_edge_impulse_names_start_with_the_label(tree, extra_files):
    root = tree(*EDGE_IMPULSE, *extra_files)
    training = read_corpus(root, "train")
    assert (training.words, training.speakers) == (("lights_off", "lights_on"), ())
    assert training.background == (root / EDGE_IMPULSE[2],)
    assert "Background, not keywords: noise." in training.notes
    testing = ([("lights_on.40a263e2.wav", "lights_on", None)], ["unknown.53f9636b.wav"])
    assert list_clips(root, "test") == list_clips(root / "testing", "train") == testing
    assert len(read_corpus(root).clips) == 3


def test_an_export_with_an_empty_test_directory_has_no_split(tree):
    root = tree(*EDGE_IMPULSE[:3])
    (root / "testing").mkdir()
    assert list_clips(root, "test") == list_clips(root, "train")


def test_the_speaker_may_follow_the_label(tree):
    names = ["go.ann_1.x", "up.ann_1.y", "go.0a2b_nohash_0.wav.z", "up.0a2b_nohash_0.wav.z"]
    assert read_corpus(tree(*(f"training/{name}.wav" for name in names))).speakers == (
        "0a2b",
        "ann",
    )


def test_info_labels_overrides_file_names(tree):
    root = tree(*(f"training/old.{n}.wav" for n in range(5)), "testing/old.5.wav", "_noise/fan.wav")
    write_labels(
        root,
        make_entry("training/old.0.wav", "go", metadata={"speaker": "Ann"}),
        make_entry("training/old.1.wav", "_unknown"),
        make_entry("training/old.2.wav", "") | {"label": {"type": "unlabeled"}},
        make_entry("training/old.3.wav", "go", "post-processing"),
        make_entry("testing/old.5.wav", "up", "testing", metadata=None),
    )
    assert list_clips(root, "train") == ([("old.0.wav", "go", "ann")], ["old.1.wav", "fan.wav"])
    assert list_clips(root / "info.labels", "test") == ([("old.5.wav", "up", None)], [])
    assert read_corpus(root, "train").notes == (
        f"Skipped unlabelled files: {root}/training/old.2.wav, {root}/training/old.3.wav.",
        "Using the 2 of 3 clips that the corpus assigns to training.",
        "Background, not keywords: _unknown.",
        f"Skipped audio that info.labels does not list: {root}/training/old.4.wav.",
    )


def test_each_split_may_have_its_own_info_labels(tree):
    root = tree("training/1.wav", "testing/2.wav", "old/3.wav")
    write_labels(root / "training", make_entry("1.wav", "go"))
    write_labels(root / "testing", make_entry("2.wav", "up", "testing"))
    assert (read_corpus(root, "train").words, read_corpus(root, "test").words) == (("go",), ("up",))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (make_entry("2.wav", "go"), "no file"),
        (make_entry("1.wav", "up"), "listed earlier"),
        (make_entry("go.1.json", "go"), "as WAV"),
        (make_entry("1.wav", 7), "as text"),
        ({"path": "1.wav", "label": {"type": "multi-label", "labels": []}}, "several labels"),
    ],
)
def test_an_invalid_info_labels_entry_is_reported_by_index(tree, second, cause):
    with pytest.raises(SaysoError, match=f"info.labels, file 2: .*{cause}"):
        read_corpus(write_labels(tree("1.wav"), make_entry("1.wav", "go"), second))


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["1.wav", "label", "go", "", "\0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["path", "label", "type", "category", "metadata", "file_name"]), inner
        )
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("name", ["info.labels", "metadata.jsonl"])
@given(JSON, st.sampled_from([None, "path", "label", "category", "metadata"]))
def test_any_json_yields_existing_files_or_an_error(tmp_path_factory, name, value, key):
    root = tmp_path_factory.getbasetemp()
    (root / "1.wav").touch()
    fuzzed = make_entry("1.wav", "go") | {key: value} if key else value
    (root / name).write_text(json.dumps({"files": [fuzzed]} if name == "info.labels" else fuzzed))
    try:
        corpus = read_corpus(root / name)
    except SaysoError as error:
        assert name in str(error)
    else:
        assert all(clip.path.is_file() and clip.word for clip in corpus.clips)


def test_common_voice_is_split_by_the_speakers_of_its_test_and_dev_lists(tree):
    root = tree(*(f"clips/{n}.mp3" for n in range(6)))
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\n"
    labels = [("a", "Stop!"), ("a", "noise"), ("b", "Stop."), ("b", "Go"), ("c", "Go")]
    rows = [f"{speaker}\t{n}.mp3\tf00\t{text}\t2\n" for n, (speaker, text) in enumerate(labels)]
    (root / "validated.tsv").write_text(header + "".join(rows))
    assert (
        list_clips(root, "train") == list_clips(root, "test") == list_clips(root / "validated.tsv")
    )
    assert read_corpus(root).speakers == ("a", "b", "c")

    (root / "dev.tsv").write_text(header + rows[4])
    assert list_clips(root, "test") == ([("4.mp3", "Go", "c")], [])
    (root / "test.tsv").write_text(header + rows[2])
    assert list_clips(root, "train") == ([("0.mp3", "Stop", "a")], ["1.mp3"])
    assert list_clips(root, "test") == ([("3.mp3", "Go", "b"), ("2.mp3", "Stop", "b")], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "metadata.csv",
            "file_name,transcription,speaker_id\n"
            "data/train/1.wav,go,7\ndata/train/2.wav,Unknown,7\ndata/test/3.wav,up,\n",
        ),
        (
            "metadata.csv",
            "file_name,word,speaker,split\n"
            "data/train/1.wav,go,7,\ndata/train/2.wav,noise,,train\ndata/test/3.wav,up,,test\n",
        ),
        (
            "metadata.jsonl",
            '{"file_name": "data/train/1.wav", "label": "go", "text": "Go!", "speaker_id": 7}\n\n'
            '{"file_name": "data/train/2.wav", "label": "_silence_"}\r\n'
            '{"file_name": "data/test/3.wav", "label": "up", "speaker_id": null}',
        ),
    ],
)
def test_hugging_face_metadata_defines_keywords_background_and_splits(tree, name, text):
    root = tree("data/train/1.wav", "data/train/2.wav", "data/test/3.wav")
    (root / name).write_text(text)
    assert list_clips(root, "train") == ([("1.wav", "go", "7")], ["2.wav"])
    assert list_clips(root, "test") == ([("3.wav", "up", None)], [])


def test_hugging_face_splits_come_from_a_column_or_directories(tree):
    root = tree("a/1.wav", "a/2.wav", "b/train/1.wav", "b/test/2.wav")
    (root / "a/metadata.csv").write_text("file_name,label,split\n1.wav,go,\n2.wav,up,test")
    (root / "b/train/metadata.csv").write_text("file_name,label\n1.wav,go")
    (root / "b/test/metadata.csv").write_text("file_name,label\n2.wav,up")
    for corpus in (root / "a", root / "b"):
        assert read_corpus(corpus, "train").words == ("go",)
        assert read_corpus(corpus, "test").words == ("up",)


def test_keyword_directories_named_train_and_test_do_not_split_metadata(tree):
    root = tree("train/1.wav", "test/1.wav", "go/1.wav")
    rows = [f"{word}/1.wav,{word}" for word in ("train", "test", "go")]
    (root / "metadata.csv").write_text("\n".join(["file_name,label", *rows]))
    assert read_corpus(root, "train").words == ("go", "test", "train")


def test_metadata_without_labels_falls_back_to_directory_names(tree):
    root = tree("go/a_1.wav", "up/a_1.wav")
    (root / "metadata.csv").write_text("file_name,room\ngo/a_1.wav,hall")
    corpus = read_corpus(root)
    assert corpus.words == ("go", "up")
    assert "the directories name the keywords" in corpus.notes[0]


def test_noise_is_a_keyword_only_in_native_layouts(tree):
    root = tree("a/go/x_1.wav", "a/noise/x_1.wav", "a/_unknown_/x_1.wav", "a/_old/x_1.wav")
    corpus = read_corpus(root / "a")
    assert (corpus.words, corpus.background) == (("go", "noise"), (root / "a/_unknown_/x_1.wav",))
    assert '"_noise"' in corpus.notes[0]
    for column, words in [("word", ("go", "noise")), ("label", ("go",))]:
        (root / "a.csv").write_text(f"file,{column}\na/go/x_1.wav,go\na/noise/x_1.wav,noise")
        assert read_corpus(root / "a.csv").words == words
    tree("b/go/go.1.wav", "b/noise/noise.1.wav")
    assert list_clips(root / "b") == ([("go.1.wav", "go", None)], ["noise.1.wav"])


def test_background_labels_require_a_full_match():
    assert all(map(is_background, ["Noise", "_background_noise_", "z_openset", "unknown-words"]))
    assert not any(map(is_background, ["noise off", "no", "another", "room", "white"]))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"training/1.wav": "", "testing/2.wav": "", "noise/3.wav": ""},
            "a keyword or a corpus split",
        ),
        ({"training/go.1.wav": "", "training/2024.01.31.wav": ""}, "keyword of 2024.01.31.wav"),
        ({"training/ann_1.wav.mp3": ""}, "keyword of ann_1.wav.mp3"),
        ({"training/go.3ru1.cbor": "", "testing/go.3ru2.json": ""}, "as WAV"),
        ({"training/notes.txt": ""}, "training: no recordings"),
        ({"info.labels": "", "metadata.csv": "file_name,label"}, "both metadata.csv and info"),
        ({"info.labels": '{"files": 1}'}, "not JSON with a list"),
        ({"info.labels": '{"files":\n[,]}'}, "line 2: not JSON"),
        ({"metadata.jsonl": "", "data/1.wav": ""}, "metadata.jsonl: no header row"),
        ({"metadata.parquet": "", "ann/1.wav": "", "bo/1.wav": ""}, "save it as metadata.csv"),
        ({"metadata.jsonl": '{"file_name": "1.wav"}\n[1]'}, "line 2: not a JSON object"),
        ({"en/validated.tsv": "path\tsentence", "de/clips/1.mp3": ""}, "separate corpus"),
        (
            {"1.wav": "", "metadata.csv": "file_name,text,label\n1.wav,go,angry"},
            'line 2: either "label" or "text"',
        ),
    ],
)
def test_an_ambiguous_or_invalid_layout_is_rejected_with_the_cause(tree, files, cause):
    root = tree(*files)
    for name, text in files.items():
        (root / name).write_text(text)
    with pytest.raises(SaysoError, match=cause):
        read_corpus(root)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["train/go/1.wav", "test/up/1.wav", "old/1.wav"], "go"),
        (["train/go.1.wav", "test/up.1.wav", "docs/a.txt"], "go"),
        (
            ["training/stop.1.wav", "training/7.1.wav", "training/a.1.txt", "training/a.json"],
            "7 stop",
        ),
        (["train/ann.1.wav", "test/ann.1.wav", "go/ann.1.wav"], "go test train"),
        (["training/1.wav", "testing/1.wav", "go/1.wav"], "go testing training"),
        (["train/ann/1.wav", "go/bo/1.wav"], "go train"),
        (["train/1.wav", "test/ann/1.wav", "dev/bo/1.wav", "go/1.wav"], "dev go test train"),
        (["test/1.wav", "valid/1.wav"], "test valid"),
    ],
)
def test_directory_contents_distinguish_splits_from_keywords(tree, names, words):
    assert read_corpus(tree(*names), "train").words == tuple(words.split())


def test_an_empty_training_directory_does_not_fall_back_to_test_clips(tree):
    root = tree("testing/go.1.wav")
    (root / "training").mkdir()
    with pytest.raises(SaysoError, match="training: no recordings"):
        read_corpus(root, "train")


def test_common_voice_paths_may_include_their_directory(tree):
    root = tree("clips/1.mp3")
    (root / "validated.tsv").write_text("client_id\tpath\tsentence\na\tclips/1.mp3\tgo")
    assert list_clips(root) == ([("1.mp3", "go", "a")], [])
    assert read_corpus(root).notes == ()
