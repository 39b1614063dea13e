"""Selection of an input device by name, with a mock of sounddevice."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest

from sayso.audio.microphone import stream_host_microphone
from sayso.base.errors import SaysoError

HOST_APIS = ["Windows DirectSound", "MME", "Windows WASAPI"]
DEVICES = [
    {"name": name, "hostapi": host_api, "max_input_channels": channels, "default_samplerate": 8000}
    for name, host_api, channels in [
        ("Microphone (USB)", 0, 1),
        ("Speakers (USB)", 1, 0),
        ("Microphone (USB)", 1, 1),
        ("Microphone", 1, 1),
        ("Microphone (USB)", 2, 1),
        ("Line In", 0, 1),
        ("Line In", 2, 1),
    ]
]


@pytest.fixture
def sounddevice(monkeypatch):
    def open_stream(callback, **_):
        callback(np.zeros((8000, 1), np.float32), 8000, None, MagicMock(input_overflow=False))
        return MagicMock()

    module = MagicMock(PortAudioError=OSError)
    module.default.hostapi = 1
    module.query_devices = lambda index=None, kind=None: DEVICES[index] if kind else DEVICES
    module.query_hostapis = lambda index: {"name": HOST_APIS[index]}
    module.InputStream.side_effect = open_stream
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    return module


@pytest.mark.parametrize(
    ("query", "expected_index"),
    [("usb", 2), ("microphone", 3), ("usb wasapi", 4), ("Line In", 5), ("6", 6)],
)
def test_name_listed_by_several_host_apis_selects_one_device(sounddevice, query, expected_index):
    next(stream_host_microphone(query))
    assert sounddevice.InputStream.call_args.kwargs["device"] == expected_index


@pytest.mark.parametrize(
    ("query", "message"), [("micro", "--device 2 for .*; 3 for"), ("speakers", "no input device")]
)
def test_ambiguous_or_unknown_name_is_an_error(sounddevice, query, message):
    with pytest.raises(SaysoError, match=message):
        next(stream_host_microphone(query))
