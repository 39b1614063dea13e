"""Model updates on the default firmware of each board that `sayso flash` programs."""

import numpy as np
import pytest

from sayso.engine import spot
from sayso.flashing import update_model
from sayso.link import pico
from sayso.link.client import BoardClient
from sayso.link.emulator import start_emulator
from sayso.link.listening.client import ListeningClient
from sayso.link.listening.reports import Command
from sayso.link.service import ServiceClient, connect_service
from sayso.targets.boards import get_board
from sayso.toolchain.binary_model import encode_binary_model
from sayso.toolchain.firmware import LISTEN, build
from sayso.toolchain.known_answer import compute_known_answer
from sayso.training import train
from support.board_server import serve_emulator
from support.random_models import (
    add_random_grammar,
    create_format_1_model,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
)
from support.renode import FOREIGN_BYTE, build_flash, serve_renode
from support.speech import make_speech

pytestmark = pytest.mark.usefixtures("slow_link")

FIRST, SECOND, THIRD = (create_tuned_model(seed=seed, width=16 + 16 * seed) for seed in range(3))


def replace_model(client, model):
    client.write_model(encode_binary_model(model))
    assert client.commit_model(compute_known_answer(model)) == 0


@pytest.mark.parametrize("name", ["xiao-nrf52840", "microbit-v2", "netduinoplus2"])
def test_update_persists_until_the_firmware_is_flashed_again(name, tmp_path):
    board, silence = get_board(name), np.zeros(600 * 16_000, np.int16)
    flash = build_flash(FIRST, board, tmp_path)

    def restart_and_update(flash, expected, *models):
        """Update to each of `models`, then cut the power while `FIRST` is half written."""
        with serve_renode(board, flash, silence, tmp_path) as port:
            previous_ids = [update_model(model, port).previous_model_id for model in models]
            with connect_service(port) as client:
                ids = [*previous_ids, client.describe_firmware().model_id]
                client.write_model(encode_binary_model(FIRST)[:1024])
        assert ids == [model.id for model in (expected, *models)]
        return (tmp_path / "flash.bin").read_bytes()

    flash = restart_and_update(flash, FIRST, SECOND)
    flash = restart_and_update(flash, SECOND, THIRD, SECOND)
    flash = restart_and_update(build_flash(FIRST, board, tmp_path, flash), FIRST)
    if board.softdevice:
        end = board.flash_start + board.flash_bytes
        assert set(flash[: board.flash_start] + flash[end:]) == {FOREIGN_BYTE}


def test_microbit_gives_the_results_of_the_new_model(tmp_path):
    old, new = (train(words=[word, "stop it"], board="microbit").model for word in ("up", "louder"))
    speech = make_speech("louder")
    with start_emulator(build(old, "microbit", tmp_path, service=True)) as port:
        client = ServiceClient(port)
        replace_model(client, new)
        assert BoardClient(client.link, new).spot(speech) == list(spot(new, [speech])) != []


def test_one_firmware_runs_every_kind_of_model(tmp_path):
    models = [create_itakura_model(), create_format_1_model(), add_random_grammar(SECOND)]
    models += [make_blocks_sparse(SECOND), enable_dual_phase(create_wideband_model())]
    with start_emulator(build(FIRST, "microbit", tmp_path, service=True)) as port:
        client = ServiceClient(port)
        for model in models:
            replace_model(client, model)
            assert client.run_diagnostics().answer == compute_known_answer(model) != 0


@pytest.mark.parametrize(("old_size", "new_size"), [("medium", "large"), ("large", "medium")])
def test_pico_listens_with_a_new_model_of_another_sample_rate(old_size, new_size, tmp_path):
    old = train(words=["stop it"], board="pico", size=old_size).model
    new = train(words=["lights on"], board="pico", size=new_size).model
    (tmp_path / "adc").write_bytes(pico.simulate_adc(np.tile(make_speech("lights on"), 200)))
    uf2 = build(old, "pico", tmp_path, LISTEN, service=True).uf2
    command = pico.build_emulator_command(uf2, tmp_path / "adc")
    with serve_emulator(command) as url, connect_service(url) as client:
        replace_model(client, new)
        reports = iter(ListeningClient(client.port).receive_report, None)
        assert next(item for item in reports if isinstance(item, Command)).text == "lights on"
        assert ListeningClient(client.port).get_status().overruns == 0
        result = client.run_diagnostics()
    assert (result.answer, result.overruns) == (result.expected_answer, 0)
    assert result.timed_samples / result.timed_ticks == pytest.approx(new.sample_rate / 1e6, 0.002)
    assert result.offset / 32768 == pytest.approx(2 * pico.DEFAULT_BIAS - 1, abs=0.03)


@pytest.mark.parametrize("board", ["microbit", "mps2-an386", "mps3-an547", "rv32"])
def test_every_core_gives_the_known_answer(board, tmp_path):
    model = add_random_grammar(enable_dual_phase(create_wideband_model()))
    with start_emulator(build(model, board, tmp_path, service=True)) as port:
        assert ServiceClient(port).run_diagnostics().answer == compute_known_answer(model)
