import json
import sys
import time

import onnx
import pytest
from numpy.random import default_rng
from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import read_clips, read_corpus
from sayso.recording import synthesize
from sayso.recording.espeak import create_espeak_voices
from sayso.recording.faults import find_fault
from support.utterances import invoke_cli, snapshot_files


def test_synthesize_writes_a_valid_corpus_with_named_speakers(tmp_path):
    synthesize(tmp_path, ["üç", "ışığı aç", "ÜÇ"], "tr-TR", voices=4, takes=2)
    corpus = read_corpus(tmp_path)
    utterances = read_clips(corpus.clips)
    assert corpus.words == ("üç", "ışığı aç")
    assert corpus.speakers_known
    assert len(corpus.speakers) == 4
    assert len({audio.tobytes() for audio in utterances}) == 16
    assert not any(map(find_fault, utterances))


def test_utterance_depends_on_the_seed_and_not_on_other_jobs(tmp_path):
    def synthesize_wav(name, keywords, voices, seed):
        synthesize(tmp_path / name, keywords, voices=voices, takes=1, seed=seed)
        return (tmp_path / name / "go" / "espeak-en-001_01.wav").read_bytes()

    assert synthesize_wav("a", ["go"], 1, 0) == synthesize_wav("b", ["stop", "go"], 2, 0)
    assert synthesize_wav("c", ["go"], 1, 1) != synthesize_wav("d", ["go"], 1, 0)


def test_breathy_voices_do_not_depend_on_the_clock():
    def synthesize_all():
        voices = create_espeak_voices("en", 12, 1, 0)
        return [v.synthesize("go", default_rng(0)).signal.tobytes() for v in voices]

    first = synthesize_all()
    time.sleep(1)  # espeak-ng's default seed is the time in seconds.
    assert synthesize_all() == first


def test_synthesize_preserves_existing_files_and_directories(tmp_path):
    (tmp_path / "Go").mkdir()
    (tmp_path / "Go" / "espeak-en-001_01.wav").write_bytes(b"mine")
    before = snapshot_files(tmp_path)
    result = synthesize(tmp_path, ["go"], voices=2, takes=1)
    assert result.kept == tuple(before)
    assert result.written == (tmp_path / "Go" / "espeak-en-002_01.wav",)
    assert before.items() < snapshot_files(tmp_path).items()


@pytest.mark.parametrize("name", ["../up", "on/off", "_go", ".go", " ", "a\0b", "nul", "x" * 121])
def test_synthesize_rejects_an_invalid_directory_name_before_writing(tmp_path, name):
    with pytest.raises(UsageError):
        synthesize(tmp_path / "corpus", ["go", name])
    assert not list(tmp_path.iterdir())


def test_synthesize_does_not_parse_a_keyword_as_an_option(tmp_path):
    synthesize(tmp_path, ["--help"], voices=1, takes=1)
    assert find_fault(read_clips(read_corpus(tmp_path).clips)[0]) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "klingonese"}, "no language"),
        ({"voices": 10**6}, "the limit is"),
        ({"words": ["()"]}, "is silent"),
        ({"words": ["電気"], "language": "ja"}, 'cannot pronounce "電気"'),
        ({"piper": ["john"]}, "neither a Piper voice"),
        ({"piper": ["missing.onnx"]}, r"missing\.onnx: cannot load"),
    ],
)
def test_synthesize_reports_the_cause_of_invalid_arguments(tmp_path, options, message):
    with pytest.raises(SaysoError, match=message):
        synthesize(tmp_path, **{"words": ["go"], "voices": 1, **options})


def test_missing_synthesiser_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    with pytest.raises(SaysoError, match='extra "voices"'):
        synthesize(tmp_path, ["go"], piper=["en_US-john-medium"])
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(SaysoError, match=r'espeak-ng.*extra "train"'):
        synthesize(tmp_path, ["go"])


def test_piper_licence_is_reported_before_the_download(tmp_path, monkeypatch):
    card = tmp_path / "MODEL_CARD"
    card.write_text("## Dataset\r\n* License:  CC BY-NC 4.0\r\n\r\nFinetuned from a voice.\r\n")

    def download_file(repository, file):
        if file.endswith(".onnx"):
            raise OSError
        return card

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)
    notes = []
    with pytest.raises(SaysoError, match="cannot download"):
        synthesize(tmp_path, ["go"], piper=["en_US-some-low"], on_note=notes.append)
    assert notes[0].startswith("en_US-some-low: licence: CC BY-NC 4.0; Finetuned from a voice. See")


def test_espeak_failure_without_output_reports_the_exit_status(tmp_path, monkeypatch):
    (tmp_path / "espeak-ng").write_text("#!/bin/sh\nexit 3")
    (tmp_path / "espeak-ng").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "espeak-ng"))
    with pytest.raises(SaysoError, match="espeak-ng failed: exit status 3"):
        synthesize(tmp_path, ["go"])


# This network has Piper's inputs and output, and emits 1000 samples of a sine wave per phoneme.
SINE_VOICE = """
<ir_version: 8, opset_import: ["" : 17]>
hum (int64[1, N] input, int64[1] input_lengths, float[3] scales) => (float[M] output)
<float zero = {0}, float step = {0.1}, float radians = {100}>
{
    phonemes = Cast<to = 1>(input_lengths)
    ends = Mul(phonemes, radians)
    end = Squeeze(ends)
    angles = Range(zero, end, step)
    output = Sin(angles)
}
"""


def test_piper_model_doubles_the_utterance_count_as_one_speaker(tmp_path, monkeypatch):
    hub = tmp_path / "hub"
    voice = hub / "rhasspy/piper-voices/en/en_US/hum/low/en_US-hum-low.onnx"
    voice.parent.mkdir(parents=True)
    onnx.save(onnx.parser.parse_model(SINE_VOICE), voice)
    settings = {
        "num_symbols": 256,
        "num_speakers": 1,
        "audio": {"sample_rate": 22050},
        "espeak": {"voice": "en-us"},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
    }
    voice.with_suffix(".onnx.json").write_text(json.dumps(settings))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.joinpath)

    synthesize(tmp_path / "out", ["go", "open the door"], voices=2, takes=1, piper=[voice.stem])
    clips = [c for c in read_corpus(tmp_path / "out").clips if c.speaker == "piper-en-us-hum-low"]
    assert [clip.word for clip in clips] == ["go", "go", "open the door", "open the door"]
    lengths = [len(audio) for audio in read_clips(clips)]
    assert 0.3 * 8000 < max(lengths[:2]) < min(lengths[2:]) < 3 * 8000


def test_synth_command_accepts_keywords_separated_by_spaces_or_commas(tmp_path):
    result = invoke_cli("synth", tmp_path, "--words", "go,stop,", "lights on", "up", "--voices", 1)
    assert result.exit_code == 0, result.stderr
    assert 'the language "en"' in result.stdout
    assert read_corpus(tmp_path).words == ("go", "lights on", "stop", "up")
