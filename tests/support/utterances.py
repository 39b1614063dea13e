"""Synthesised utterances for the tests of recording, splitting and checking."""

import tempfile
from functools import cache

import numpy as np
from typer.testing import CliRunner

from sayso.audio import RATE
from sayso.cli import app
from sayso.corpus import read_clips, read_corpus
from sayso.corpus.endpointing import find_keyword
from sayso.recording import synthesize
from sayso.training.augmentation.speech import crop_utterance


@cache
def synthesize_samples(keyword, voices=6):
    """Return two utterances of `keyword` from each of `voices` synthetic voices."""
    with tempfile.TemporaryDirectory() as directory:
        synthesize(directory, [keyword], "en-us", voices, takes=2)
        return read_clips(read_corpus(directory).clips)


def make_located_utterance(samples, label, synthetic=False):
    return crop_utterance(samples, find_keyword(samples), label, synthetic, RATE)


def make_noise(seconds, level=8):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.int16)


def apply_clipping(utterance):
    return np.clip(utterance * (4 * 32768 / np.abs(utterance).max()), -32768, 32767).astype(
        np.int16
    )


def trim_to_peak(utterance):
    return utterance[np.abs(utterance).argmax() :]


def contains_utterance(recorded, utterance):
    """Return whether `recorded` contains the loud part of `utterance`, sample for sample."""
    loud = np.flatnonzero(np.abs(utterance) > 0.1 * np.abs(utterance).max())
    return utterance[loud[0] : loud[-1]].tobytes() in recorded.tobytes()


def snapshot_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
