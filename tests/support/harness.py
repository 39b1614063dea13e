"""Helpers for the serial harness tests. The firmware is built once per process."""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

from sayso.toolchain.firmware import HIL, build
from support.random_models import create_itakura_model

WORDS = ("ÜÇ", "zoom in", 'a"*/b')
_SANITIZED_APP = replace(HIL, flags=("-fsanitize=address,undefined", "-fno-sanitize-recover=all"))


@functools.cache
def get_vowel_model():
    """Return a model whose keyword `i` is `make_vowel(i)`."""
    return create_itakura_model(WORDS)


@functools.cache
def _get_temporary_directory():
    return tempfile.TemporaryDirectory(prefix="sayso-test-")


@functools.cache
def get_native_firmware():
    """Return the harness firmware for `get_vowel_model()`, built with ASan and UBSan."""
    return build(get_vowel_model(), "native", Path(_get_temporary_directory().name), _SANITIZED_APP)
