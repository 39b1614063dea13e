"""Generated C, compiled and run with the engine under ASan and UBSan."""

import re
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from sayso.base.errors import SaysoError, UsageError
from sayso.base.paths import FIRMWARE
from sayso.engine import count_work_words, spot
from sayso.engine.cascade import CascadeRecognizer
from sayso.toolchain.generate import generate, render_model_sources
from sayso_codegen import to_c_identifiers
from sayso_codegen.c_text import to_c_comment, to_c_string
from support.random_models import (
    add_random_grammar,
    create_format_1_model,
    create_gate_model,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
    make_vowel,
)

ENGINE = FIRMWARE / "engine"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
EDGE_KEYWORDS = (
    *("ÜÇ", "UC", "uc 2", "BİR", "zoom in", "zoom-in", "1", "int", 'a"*/b', "/*", "??/", "\\"),
    *("%s\n#error", "{{ 7 * 7 }}", "نعم", "\u202eon", "开灯", "é1"),
)


def compile_c(directory, *arguments):
    command = ["gcc", *STRICT, f"-I{ENGINE / 'include'}", f"-I{directory}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=directory)


@pytest.fixture(scope="module")
def engine_objects(tmp_path_factory):
    directory = tmp_path_factory.mktemp("engine")
    sources = [*ENGINE.glob("src/**/*.c")]
    assert compile_c(directory, *SANITIZED, "-c", *sources).stderr == ""
    return list(directory.glob("*.o"))


def run_model(model, samples, directory, engine_objects, clock=0, gate=None):
    generate(model, directory)
    main = "print_cascade_commands.c" if gate else "print_commands.c"
    sources = [Path(__file__).with_name(main), "sayso_model.c", *engine_objects]
    if gate:
        generate(gate, directory, name="gate")
        sources.append("gate_model.c")
    assert compile_c(directory, *SANITIZED, *sources, "-o", "program").stderr == ""
    process = subprocess.run(
        [directory / "program", str(clock)], input=samples.tobytes(), capture_output=True
    )
    assert (process.returncode, process.stderr) == (0, b"")
    fields = process.stdout.decode().split("\0")[:-1]
    return list(zip(fields[::2], map(int, fields[1::2]), strict=True))


def test_a_generated_cascade_matches_the_host(tmp_path, engine_objects):
    model = enable_dual_phase(make_blocks_sparse(create_wideband_model(width=64, blocks=1)))
    model, gate = replace(model, threshold=-200), create_gate_model()
    samples = np.concatenate([make_vowel(seed) for seed in range(12)]).repeat(2)
    host = CascadeRecognizer(model, gate, model.sample_rate)
    expected = [(result.word, result.score) for result in host.push(samples) + host.finish()]
    assert expected
    assert run_model(model, samples, tmp_path, engine_objects, gate=gate) == expected


def generate_extreme_audio():
    """Return extreme waveforms, with no pause in which decoder paths would be pruned."""
    random = np.random.default_rng(0)
    time = np.arange(400)
    chunks = []
    for _ in range(1500):
        period = random.integers(1, 90)
        waveforms = [
            np.where(time // period % 2, 32767, -32768),
            np.where(time % period == 0, -32768, 32767),
            32767 * np.sin(time * np.pi / period),
            random.integers(-32768, 32768, len(time)),
        ]
        chunks.append(waveforms[random.integers(4)] // 2 ** random.choice([0, 0, 7, 15]))
    return np.concatenate(chunks).astype(np.int16)


def make_saturated_model(model_factory, sign):
    """Return a model whose every step adds the maximum score, multiplied by `sign`."""
    model = model_factory(outputs=32, length=16)
    *layers, last = model.layers
    biases = np.full(32, -32768, np.int16)
    last = structs.replace(last, weights=last.weights * 0, biases=biases, shift=0)
    vectors = np.full_like(model.frames.vectors, -128 if sign > 0 else 127)
    frames = structs.replace(model.frames, vectors=vectors, layers=(*layers, last))
    return replace(model, frames=frames, threshold=-(1 << 22))


def test_keywords_with_special_characters_compile_and_round_trip(tmp_path, engine_objects):
    samples = np.concatenate([make_vowel(index) for index in range(len(EDGE_KEYWORDS))])
    detections = run_model(create_itakura_model(EDGE_KEYWORDS), samples, tmp_path, engine_objects)
    assert tuple(keyword for keyword, _ in detections) == EDGE_KEYWORDS


@pytest.mark.parametrize(
    "model",
    [
        replace(create_itakura_model(), threshold=-(1 << 22)),
        create_tuned_model(seed=1, width=128, blocks=1),
        make_saturated_model(create_tuned_model, 1),
        make_saturated_model(create_tuned_model, -1),
        make_saturated_model(create_format_1_model, 1),
        make_saturated_model(create_format_1_model, -1),
        make_saturated_model(create_wideband_model, 1),
        create_wideband_model(seed=1),
        add_random_grammar(create_tuned_model(seed=1)),
        enable_dual_phase(make_saturated_model(create_wideband_model, -1)),
        enable_dual_phase(create_wideband_model(seed=1, width=128, blocks=1, outputs=32)),
        make_blocks_sparse(create_wideband_model(seed=1, width=96, blocks=2)),
        enable_dual_phase(make_blocks_sparse(create_wideband_model(seed=1, width=128, blocks=1))),
    ],
    ids=[
        *("itakura", "tuned", "max", "min", "format 1 max", "format 1 min"),
        *(
            "wideband max",
            "wideband",
            "grammar",
            "dual-phase min",
            "dual-phase",
            "sparse",
            "sparse dual-phase",
        ),
    ],
)
def test_extreme_audio_causes_no_overflow_across_counter_wraparound(
    model, tmp_path, engine_objects
):
    samples = np.concatenate([generate_extreme_audio(), np.zeros(30_000, np.int16), make_vowel(0)])
    detections = spot(model, [samples], model.sample_rate)
    expected = [(detection.word, detection.score) for detection in detections]
    assert expected
    assert run_model(model, samples, tmp_path, engine_objects, clock=2**32 - 2000) == expected


def test_format_version_mismatch_fails_to_compile(tmp_path):
    header = generate(create_tuned_model(), tmp_path)[0]
    header.write_text(header.read_text().replace("VERSION != ", "VERSION != 1"))
    failed = compile_c(tmp_path, "-c", "sayso_model.c")
    assert failed.returncode != 0
    assert "Generate them again" in failed.stderr


def test_mixed_files_of_two_models_fail_to_compile(tmp_path):
    """The two models differ only in their wake word, which is in sayso_model.c alone."""
    source_sets = [
        render_model_sources(create_tuned_model().adjusted(wake=wake)) for wake in ("", "on")
    ]
    for choice in product(source_sets, repeat=3):
        for file, sources in zip(source_sets[0], choice, strict=True):
            (tmp_path / file).write_text(sources[file])
        compiled = compile_c(tmp_path, "-fsyntax-only", "sayso_model.c")
        if choice[0] is choice[1] is choice[2]:
            assert compiled.returncode == 0
        else:
            assert compiled.returncode != 0
            assert "different models" in compiled.stderr


def test_mismatched_model_header_fails_to_link(tmp_path, engine_objects):
    generate(create_tuned_model(), tmp_path)
    generate(create_tuned_model(("off", "on", "up")), tmp_path / "new")
    program = Path(__file__).with_name("print_commands.c")
    linked = compile_c(tmp_path, *SANITIZED, program, "new/sayso_model.c", *engine_objects)
    assert "undefined reference to `sayso_trained_model" in linked.stderr


def test_duplicate_model_name_fails_to_compile(tmp_path):
    generate(create_tuned_model(), tmp_path / "a")
    generate(create_itakura_model(), tmp_path / "b")
    (tmp_path / "main.c").write_text(
        '#include "a/sayso_model.h"\n#include "a/sayso_model.h"\n#include "b/sayso_model.h"\n'
    )
    assert compile_c(tmp_path, "-fsyntax-only", "main.c").stderr.count("error: #error") == 1


def test_two_named_models_run_with_separate_work_sizes(tmp_path, engine_objects):
    models = {"lamp": create_itakura_model(), "timer": make_saturated_model(create_tuned_model, 1)}
    assert count_work_words(models["lamp"]) != count_work_words(models["timer"])
    for name, model in models.items():
        generate(model, tmp_path, name=name.title())
    sources = [Path(__file__).with_name("two_models.c"), "lamp_model.c", "timer_model.c"]
    assert compile_c(tmp_path, *SANITIZED, *sources, *engine_objects, "-o", "two").stderr == ""
    samples = np.concatenate([make_vowel(2), make_vowel(0), make_vowel(1)])
    process = subprocess.run([tmp_path / "two"], input=samples.tobytes(), capture_output=True)
    assert (process.returncode, process.stderr) == (0, b"")
    lines = [line.split() for line in process.stdout.decode().splitlines()]
    for name, model in models.items():
        words = [detection.word for detection in spot(model, [samples])]
        assert words
        printed = [text for model_name, text in lines if model_name == name]
        assert printed == [str(count_work_words(model)), *words]


def test_the_linker_keeps_one_copy_of_a_shared_encoder(tmp_path):
    lamp = create_tuned_model()
    models = {"lamp": lamp, "timer": replace(lamp, words=("on", "start", "stop"))}
    for name, model in models.items():
        generate(model, tmp_path, name=name)
    sources = [Path(__file__).with_name("two_models.c"), "lamp_model.c", "timer_model.c"]
    flags = ["-fdata-sections", "-Wl,--gc-sections,--unresolved-symbols=ignore-all", "-no-pie"]
    assert compile_c(tmp_path, *flags, *sources, "-o", "two").stderr == ""
    image = (tmp_path / "two").read_bytes()
    assert image.count(lamp.layers[0].weights.tobytes()) == 1
    assert image.count(lamp.frames.vectors.tobytes()) == 2


@pytest.mark.parametrize("name", ["", "1st", "my lamp", "../lamp", "ışık", "lamp\n", "a" * 33])
def test_generate_rejects_an_invalid_c_identifier(tmp_path, name):
    with pytest.raises(UsageError, match="C identifier"):
        generate(create_tuned_model(), tmp_path, name=name)


@pytest.mark.parametrize("edit", [lambda text: "mine", lambda text: text.replace("on", "ON", 1)])
def test_generate_needs_force_to_overwrite_a_user_file(tmp_path, edit):
    generate(create_itakura_model(), tmp_path)
    header, _, source = generate(create_tuned_model(), tmp_path)
    source.write_text(edit(source.read_text()))
    before = header.read_text(), source.read_text()
    with pytest.raises(SaysoError, match=r"sayso_model\.c.*--force"):
        generate(create_itakura_model(), tmp_path)
    assert (header.read_text(), source.read_text()) == before
    generate(create_itakura_model(), tmp_path, force=True)
    assert source.read_text() == render_model_sources(create_itakura_model())[source.name]


def test_generated_sources_are_deterministic():
    first, second = (render_model_sources(create_tuned_model(EDGE_KEYWORDS)) for _ in range(2))
    assert first == second


def test_identifiers_are_derived_from_keywords():
    names = to_c_identifiers(["ÜÇ", "BİR", "zoom in", "1", "int", "uc", "نعم"], "W_")
    assert names == ["W_UC_2", "W_BIR", "W_ZOOM_IN", "W_1", "W_INT", "W_UC", "W_U0646_U0639_U0645"]


@given(st.lists(st.text("aAá _2*") | st.text(), unique=True))
def test_any_keywords_get_valid_unique_identifiers(words):
    names = to_c_identifiers(words, "W_")
    assert len(set(names)) == len(words)
    assert all(re.fullmatch(r"W(_[A-Z0-9]+)+", name) for name in names)


@given(st.text('*/?\\"\n a1é') | st.text())
def test_any_text_is_escaped_in_strings_and_comments(text):
    assert eval("b" + to_c_string(text)) == text.encode()  # Python's escapes are C's.
    assert not re.search(r"\*/|/\*|\?\?|\n", to_c_comment(text)[2:-2])
