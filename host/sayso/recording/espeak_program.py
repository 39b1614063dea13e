"""A program around the espeak-ng library: `LIBRARY DATA voices`, `… ipa VOICE` or `… say VOICE …`.

It runs as one process per utterance: the library keeps state between texts and is not thread-safe.
So it imports little: argparse and wave would take as long as all the rest.
The functions and constants are those of espeak-ng's speak_lib.h.
"""

import ctypes
import os
import sys

_SYNCHRONOUS = 2
_PARAMETERS = 1, 2, 3  # Speed, amplitude and pitch.
_BY_CHARACTER = 1
_IPA = 0x2
_CALLBACK_TYPE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
_UTF8, _PHONEMES, _PAUSE_AT_END = 0x1, 0x100, 0x1000


class _Voice(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_void_p),
        ("file", ctypes.c_char_p),
    )


def _list_voices(library: ctypes.CDLL) -> bytes:
    library.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
    lines = [b"Pty Language Age/Gender VoiceName File Other Languages"]
    for voice in library.espeak_ListVoices(None):
        if not voice:
            break
        # Each language is a byte for its priority, then its code.
        address, languages = voice.contents.languages, []
        while entry := ctypes.string_at(address):
            languages.append((entry[1:], entry[0]))
            address += len(entry) + 1
        (code, priority), *other_languages = languages
        suffix = b"".join(b"(%s %d)" % pair for pair in other_languages)
        lines.append(b"%d %s - - %s %s" % (priority, code, voice.contents.file, suffix))
    return b"\n".join(lines)


def _transcribe_to_ipa(library: ctypes.CDLL, text: bytes) -> bytes:
    """Return `text` in IPA. Each library call consumes a clause; the last sets the pointer NULL."""
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    remaining, clauses = ctypes.c_char_p(text), []
    while remaining.value is not None:
        clauses.append(library.espeak_TextToPhonemes(ctypes.byref(remaining), _UTF8, _IPA) or b"")
    return b"\n".join(clauses) + b"\n"


def _render_samples(library: ctypes.CDLL, values: tuple[str, ...], text: bytes) -> bytes:
    """Return 16-bit samples. `values` are those of `_PARAMETERS`."""
    samples = bytearray()

    def append_samples(block: int | None, sample_count: int, _events: object) -> int:
        samples.extend(ctypes.string_at(block, 2 * sample_count) if block else b"")
        return 0

    callback = _CALLBACK_TYPE(append_samples)
    library.espeak_SetSynthCallback(callback)
    for parameter, value in zip(_PARAMETERS, values, strict=True):
        library.espeak_SetParameter(parameter, int(value), 0)
    size, flags = ctypes.c_size_t(len(text) + 1), _UTF8 | _PHONEMES | _PAUSE_AT_END
    if status := library.espeak_Synth(text, size, 0, _BY_CHARACTER, 0, flags, None, None):
        sys.exit(f"error {status}")
    return bytes(samples)


def main(library_path: str, data_path: str, action: str, voice: str = "", *values: str) -> bytes:
    """Return the output. Texts come from standard input; for `ipa`, NUL bytes separate them."""
    library = ctypes.CDLL(library_path)
    # The library truncates a path to 160 bytes, and on Windows reads it in the local code page.
    os.chdir(data_path)
    rate = library.espeak_Initialize(_SYNCHRONOUS, 0, b".", 0)
    library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # Otherwise the clock seeds its noise.
    if action == "voices":
        return _list_voices(library)
    if library.espeak_SetVoiceByName(voice.encode()):
        sys.exit(f"unknown voice {voice}")
    text = sys.stdin.buffer.read()
    if action == "ipa":
        return b"\0".join(_transcribe_to_ipa(library, each) for each in text.split(b"\0"))
    return b"%d\n" % rate + _render_samples(library, values, text)


if __name__ == "__main__":
    sys.stdout.buffer.write(main(*sys.argv[1:]))
