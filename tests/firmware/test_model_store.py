"""The model store with the engine's loader on simulated flash, under ASan and UBSan."""

import subprocess
from pathlib import Path

from sayso.base.paths import FIRMWARE
from sayso.toolchain.binary_model import encode_binary_model
from support.random_models import create_tuned_model


def test_power_cut_at_every_byte_leaves_the_old_or_the_new_model(tmp_path):
    paths = [tmp_path / f"{index}.bin" for index in range(3)]
    for index, path in enumerate(paths):
        model = create_tuned_model(seed=index, inputs=16, width=16, blocks=0, length=2 + 2 * index)
        path.write_bytes(encode_binary_model(model))
    store = FIRMWARE / "apps/model_store"
    sources = [Path(__file__).with_name("model_store_tests.c"), store / "model_store.c"]
    includes = [f"-I{path}" for path in (store, FIRMWARE / "boards", FIRMWARE / "engine/include")]
    flags = "-std=c99 -Wall -Wextra -Wconversion -Werror -DBOARD_FLASH_PAGE_BYTES=256u"
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compiler = ["cc", *flags.split(), *includes]
    # The loader has its own fuzzer, so the engine is compiled quickly, without sanitizers.
    engine = sorted(FIRMWARE.glob("engine/src/**/*.c"))
    subprocess.run([*compiler, "-r", *engine, "-o", tmp_path / "engine.o"], check=True)
    program = tmp_path / "model_store_tests"
    command = [*compiler, "-O1", *sanitizers, *sources, tmp_path / "engine.o", "-o", program]
    subprocess.run(command, check=True)

    cut_count = int(subprocess.check_output([program, *paths]))
    # Each of four updates erases and then programs every byte of its model.
    assert cut_count > 4 * 2 * min(path.stat().st_size for path in paths)
