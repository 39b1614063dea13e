import json

import numpy as np
import pytest
import soundfile
import soxr

from sayso.audio import write_wav
from sayso.recording import check
from sayso.recording.faults import Fault, find_fault
from sayso.recording.mislabels import _RIDGE, _predict_leave_one_out
from support.utterances import (
    apply_clipping,
    invoke_cli,
    make_noise,
    snapshot_files,
    synthesize_samples,
    trim_to_peak,
)

KEYWORDS = ("stop", "go", "left", "seven")


def write_utterances(corpus, keyword, utterances):
    for index, audio in enumerate(utterances):
        write_wav(corpus / keyword / f"voice{index // 2}_{index % 2}.wav", audio)


@pytest.fixture
def corpus(tmp_path):
    for keyword in KEYWORDS:
        write_utterances(tmp_path, keyword, synthesize_samples(keyword))
    return tmp_path


def get_findings(corpus):
    return {(f.kind, f.file.name if f.file else f.word) for f in check(corpus).findings}


def test_check_reports_nothing_for_a_valid_corpus(corpus):
    assert get_findings(corpus) == set()


@pytest.mark.parametrize(
    ("transform", "fault"),
    [
        (lambda audio: np.r_[make_noise(3), audio, make_noise(3)], None),
        (lambda audio: audio // 30, None),
        (lambda audio: audio + np.int16(5000), None),
        (lambda audio: audio * 0, Fault.SILENT),
        (lambda audio: audio[:1], Fault.SILENT),
        (lambda audio: make_noise(5, 1000), Fault.SILENT),
        (apply_clipping, Fault.CLIPPED),
        (lambda audio: apply_clipping(audio) // 10, Fault.CLIPPED),
        (trim_to_peak, Fault.CUT_OFF),
        (lambda audio: trim_to_peak(audio)[::-1].copy(), Fault.CUT_OFF),
        (lambda audio: np.r_[audio, make_noise(1), audio], Fault.SEVERAL_WORDS),
        (lambda audio: np.tile(audio[2000:-2000], 12), Fault.TOO_LONG),
    ],
)
def test_find_fault_identifies_each_fault(transform, fault):
    assert find_fault(transform(synthesize_samples("go")[0])) == fault


def test_check_reports_each_invalid_utterance_and_modifies_no_file(corpus):
    write_wav(corpus / "go/x_silent.wav", make_noise(1))
    write_wav(corpus / "go/x_clipped.wav", apply_clipping(synthesize_samples("go")[0]))
    (corpus / "go/x_empty.wav").touch()
    (corpus / "left/voice1_0.wav").rename(corpus / "seven/x_moved.wav")
    copy = soxr.resample(synthesize_samples("stop")[3] / 65536, 8000, 16000)
    soundfile.write(corpus / "stop/x_copy.flac", copy, 16000)
    before = snapshot_files(corpus)
    assert get_findings(corpus) == {
        ("silent", "x_silent.wav"),
        ("clipped", "x_clipped.wav"),
        ("unreadable", "x_empty.wav"),
        ("mislabelled", "x_moved.wav"),
        ("duplicate", "x_copy.flac"),
    }
    assert snapshot_files(corpus) == before


def test_check_flags_only_mislabels_with_one_utterance_per_speaker(tmp_path):
    for index, keyword in enumerate(KEYWORDS):
        utterances = synthesize_samples(keyword, voices=16)[::2]
        moved = utterances.pop(index)
        write_utterances(tmp_path, keyword, utterances)
        write_wav(tmp_path / KEYWORDS[index - 1] / f"x_{keyword}.wav", moved)
    flagged = get_findings(tmp_path)
    assert flagged <= {("mislabelled", f"x_{keyword}.wav") for keyword in KEYWORDS}
    assert len(flagged) >= 3


def test_check_reports_confusable_keywords_instead_of_their_utterances(corpus):
    write_utterances(corpus, "right", synthesize_samples("right"))
    write_utterances(corpus, "write", synthesize_samples("write"))
    [finding] = check(corpus).findings
    assert (finding.kind, finding.word) == ("alike", "right")
    assert '"write"' in finding.problem


def test_check_reports_too_few_utterances_without_flagging_their_labels(corpus):
    write_utterances(corpus, "right", synthesize_samples("right")[:2])
    [finding] = check(corpus).findings
    assert (finding.kind, finding.word) == ("thin", "right")
    assert finding.problem == "usable utterances: 2, where at least 5 are required"


def test_check_accepts_a_single_keyword(tmp_path):
    write_utterances(tmp_path, "go", synthesize_samples("go"))
    assert get_findings(tmp_path) == set()


def test_leave_one_out_closed_form_matches_refitting():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(12, 5)).astype(np.float32)
    targets = np.eye(3)[rng.integers(3, size=12)]
    included = np.arange(12) % 4 > 0
    for index, prediction in enumerate(_predict_leave_one_out(basis, targets, included)):
        others = included & (np.arange(12) != index)
        gram = basis[others].T @ basis[others] + _RIDGE * np.eye(5)
        weights = np.linalg.solve(gram, basis[others].T @ targets[others])
        assert prediction == pytest.approx(basis[index] @ weights, abs=1e-4)


def test_check_command_prints_remedies_and_fails_only_on_unreadable_files(corpus):
    write_wav(corpus / "go/[red]_1.wav", make_noise(1))
    result = invoke_cli("check", corpus)
    assert result.exit_code == 0
    assert f"{corpus}/go/[red]_1.wav" in result.stdout
    assert "record it again" in result.stdout
    (corpus / "go/x_1.wav").touch()
    result = invoke_cli("check", corpus, "--json")
    assert result.exit_code == 1
    findings = json.loads(result.stdout)["findings"]
    assert [row["kind"] for row in findings] == ["silent", "unreadable"]
