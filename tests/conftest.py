"""Fixtures for all tests. The speech is synthesised once per run."""

from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from sayso.demo import synthesize_split
from sayso.model.file import save_model
from sayso.training import train

settings.register_profile(
    "sayso",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("sayso")


@pytest.fixture(scope="session", autouse=True)
def temporary_data_directory(tmp_path_factory):
    """Redirect the user's data directory, where `save_model` stores the training utterance list."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture
def slow_link(monkeypatch):
    """Extend the serial timeouts, since an emulator may be starved of CPU time."""
    monkeypatch.setattr("sayso.link.listening.client.TIMEOUT_SECONDS", 90)
    for name in "TIMEOUT_SECONDS", "PROBE_TIMEOUT_SECONDS", "DIAGNOSTICS_TIMEOUT_SECONDS":
        monkeypatch.setattr(f"sayso.link.service.{name}", 600)


@pytest.fixture(scope="session")
def speech_corpus(tmp_path_factory):
    """Four keywords, two utterances each, by ten voices in `train` and three others in `test`."""
    words = ("left", "open", "stop", "zoom in")
    directories = synthesize_split(tmp_path_factory.mktemp("speech"), words, 10, 3)
    return SimpleNamespace(words=words, train=directories[0], test=directories[1])


def _save_trained_model(training, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / f"{training.model.method}.sayso"
    save_model(training.model, path)
    return path


@pytest.fixture(scope="session")
def itakura_model(speech_corpus, tmp_path_factory):
    return _save_trained_model(
        train(speech_corpus.train, method="itakura", board="microbit"), tmp_path_factory
    )


@pytest.fixture(scope="session")
def tuned_training(speech_corpus):
    return train(speech_corpus.train, board="microbit")


@pytest.fixture(scope="session")
def tuned_model(tuned_training, tmp_path_factory):
    return _save_trained_model(tuned_training, tmp_path_factory)
