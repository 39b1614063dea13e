"""Binary models, loaded by the C loader in the host's engine or fuzzed under ASan and UBSan."""

import subprocess
from dataclasses import replace
from pathlib import Path

from sayso.base.paths import FIRMWARE
from sayso.engine import Recognizer
from sayso.engine.binding import ffi, lib
from sayso.model import Teachable
from sayso.toolchain.binary_model import encode_binary_model
from support.random_models import (
    add_random_grammar,
    create_format_1_model,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
)


class LoadedModel:
    """The result of `sayso_load_model` on `content`, with the buffers that it points into."""

    def __init__(self, content, encoder_source=ffi.NULL):
        self._file = ffi.new("char[]", content)
        self.loaded = ffi.new("sayso_binary_model *")
        self.status = lib.sayso_load_model(self.loaded, self._file, len(content), encoder_source)
        self.struct = ffi.addressof(self.loaded.model)


def spot_with_loaded_model(model, loaded, samples):
    """Return the detections of `loaded`. `model` only provides the names for the results."""

    class LoadedRecognizer(Recognizer):
        def _init_engine(self, on_command):
            self._native = loaded
            return super()._init_engine(on_command)

    recognizer = LoadedRecognizer(model, loaded.loaded.sample_rate)
    return recognizer.push(samples) + recognizer.finish()


def run_fuzzer(directory, rounds, optimisation):
    """Fuzz a small model of each kind, and return the counts of accepted and rejected mutants."""
    shape = {"width": 16, "blocks": 1, "length": 3}
    tuned = replace(create_tuned_model(inputs=16, **shape), teachable=Teachable(1, 500, 2000))
    models = [
        tuned.adjusted(wake="on", word_sensitivities={"up": 70}),
        add_random_grammar(tuned),
        create_itakura_model(),
        create_format_1_model(**shape),
        create_wideband_model(**shape),
        enable_dual_phase(create_wideband_model(seed=1, **shape)),
        make_blocks_sparse(create_tuned_model(width=32, blocks=1, length=3, inputs=16)),
    ]
    contents = [*map(encode_binary_model, models), encode_binary_model(tuned, omit_encoder=True)]
    files = [directory / f"{index}.bin" for index in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    engine, program = FIRMWARE / "engine", directory / "fuzz"
    flags = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -fsanitize=address,undefined"
    command = [
        *("gcc", *flags.split(), "-fno-sanitize-recover=all", optimisation, "-o", program),
        *(f"-I{engine / 'include'}", f"-I{engine / 'src'}", *engine.glob("src/**/*.c")),
        Path(__file__).parents[1] / "firmware" / "fuzz_binary_model.c",
    ]
    subprocess.run(command, check=True)
    process = subprocess.run([program, str(rounds), files[0], *files], capture_output=True)
    assert (process.returncode, process.stderr.decode()) == (0, "")
    return tuple(map(int, process.stdout.split()))
