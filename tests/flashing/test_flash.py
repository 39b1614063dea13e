"""Flashing, with a directory as the board's drive, an emulated chip and a mocked pyOCD."""

import shutil
import struct
import subprocess
from contextlib import nullcontext
from types import SimpleNamespace

import psutil
import pytest
from intelhex import IntelHex
from pyocd.__main__ import PyOCDTool
from pyocd.core.helpers import ConnectHelper
from serial.tools import list_ports

from sayso.base.errors import SaysoError, UsageError
from sayso.flashing import drives, flash, probes, verification
from sayso.link import pico
from sayso.targets.devices import find_device
from support.board_server import serve_emulator
from support.random_models import create_tuned_model

MODEL = create_tuned_model()


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """Mock USB devices, which keep every test away from physically connected boards."""
    usb = SimpleNamespace(drives=[], probes=[], ports=[])

    def list_partitions(all=False):
        """List the drives as macOS does, where FAT drives have no device file."""
        return [SimpleNamespace(mountpoint=drive, fstype="msdos") for drive in usb.drives if all]

    monkeypatch.setattr(psutil, "disk_partitions", list_partitions)
    monkeypatch.setattr(drives, "REMOUNT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(ConnectHelper, "get_all_connected_probes", lambda blocking: usb.probes)
    monkeypatch.setattr(list_ports, "comports", lambda: usb.ports)
    return usb


def create_pico_drive(directory, board_id="RPI-RP2"):
    directory.mkdir()
    (directory / "INFO_UF2.TXT").write_text(f"UF2 Bootloader v3.0\nBoard-ID: {board_id}\n")
    return directory


def create_microbit_drive(directory, unique_id):
    (directory / "DETAILS.TXT").write_text(f"# DAPLink Firmware\r\nUnique ID: {unique_id}\r\n")
    (directory / "MICROBIT.HTM").touch()
    return directory


def make_probe(unique_id, target=None):
    info = SimpleNamespace(target=target) if target else None
    return SimpleNamespace(unique_id=unique_id, associated_board_info=info)


def test_flash_copies_a_uf2_to_a_pico_and_verifies_the_model_id(usb, tmp_path, monkeypatch):
    drive = create_pico_drive(tmp_path / "E")
    other_drive = create_pico_drive(tmp_path / "F", "RP2350")
    usb.drives += [tmp_path, other_drive, drive]
    with serve_emulator(pico.build_emulator_command(drive / "firmware.uf2")) as url:
        result = flash(MODEL, "pico", port=url)
    assert (result.app.name, result.route, result.checked_on) == ("listen", str(drive), url)
    assert [path.name for path in other_drive.iterdir()] == ["INFO_UF2.TXT"]

    old_image = shutil.copy(drive / "firmware.uf2", tmp_path)
    monkeypatch.setattr(verification, "RESTART_TIMEOUT_SECONDS", 0)
    with (
        serve_emulator(pico.build_emulator_command(old_image)) as url,
        pytest.raises(SaysoError, match=f"reports model {MODEL.id:08x} on .*, expected"),
    ):
        flash(MODEL.adjusted(sensitivity=70), "pico", port=url, drive=drive)


def test_flash_copies_a_hex_to_a_microbit_and_verifies_on_its_port(usb, tmp_path):
    create_microbit_drive(tmp_path, "9901ABC")
    qemu = "qemu-system-arm -M microbit -nodefaults -display none -serial stdio -device"
    with serve_emulator([*qemu.split(), f"loader,file={tmp_path}/firmware.hex"]) as url:
        usb.drives.append(tmp_path)
        usb.ports += [
            SimpleNamespace(device="a printer", serial_number=None),
            SimpleNamespace(device="another board", serial_number="9901"),
            SimpleNamespace(device=url, serial_number="9901abc"),
        ]
        result = flash(MODEL, "microbit")
    assert (result.app.name, result.checked_on) == ("hil", url)


def test_flash_rejects_a_microbit_v2_by_drive_and_by_probe(usb, tmp_path):
    v2 = "9904" + 44 * "3"
    with pytest.raises(SaysoError, match=r"micro:bit V2 .* board id 9904.*--board microbit-v2"):
        flash(MODEL, "microbit", drive=create_microbit_drive(tmp_path, v2))
    assert not (tmp_path / "firmware.hex").exists()
    usb.probes.append(make_probe(v2, "nrf52833"))
    with pytest.raises(SaysoError, match="micro:bit V2"):
        flash(MODEL, "microbit", probe="9904")


def test_flash_rejects_a_microbit_v1_as_a_v2(tmp_path):
    with pytest.raises(SaysoError, match=r"micro:bit v1 .* Give --board microbit$"):
        flash(MODEL, "microbit-v2", drive=create_microbit_drive(tmp_path, "9901ABC"))


def create_xiao_drive(directory, softdevice, board_id="Seeed_XIAO_nRF52840_Sense"):
    return create_pico_drive(directory, f"{board_id}\r\nSoftDevice: {softdevice}\r")


def test_flash_writes_only_the_application_region_of_a_xiao(usb, tmp_path):
    usb.drives += [create_pico_drive(tmp_path / "E")]
    usb.drives += [create_xiao_drive(tmp_path / "F", "S140 version 7.3.0")]
    assert flash(MODEL, "xiao-nrf52840").route == str(tmp_path / "F")
    image = (tmp_path / "F/firmware.uf2").read_bytes()
    addresses, families = zip(*struct.iter_unpack("<12xI12xI480x", image), strict=True)
    assert set(families) == {0xADA52840}
    assert min(addresses) == 0x27000  # The end of SoftDevice S140 7.
    assert max(addresses) < 0xEA000  # The start of the boot loader's reserved pages.


@pytest.mark.parametrize("softdevice", ["S140 6.1.1", "S113 7.2.0", "not found"])
def test_flash_rejects_a_xiao_with_another_softdevice(softdevice, tmp_path):
    drive = create_xiao_drive(tmp_path / "E", softdevice, "nRF52840-SeeedXiaoSense-v1")
    with pytest.raises(SaysoError, match="needs S140 7, and nothing was written"):
        flash(MODEL, "xiao-nrf52840", drive=drive)
    assert not (drive / "firmware.uf2").exists()


@pytest.mark.parametrize("rejected", [True, False])
def test_flash_reads_daplink_status_after_remount(rejected, tmp_path, monkeypatch):
    failure = create_microbit_drive(tmp_path, "9900") / "FAIL.TXT"
    failure.write_text("error: of an earlier attempt")

    def remount_drive(seconds):
        (tmp_path / "firmware.hex").unlink()
        failure.unlink()
        if rejected:
            failure.write_text("error: The transfer timed out.\r\ntype: transient, user\r\n")

    monkeypatch.setattr(drives, "REMOUNT_TIMEOUT_SECONDS", 600)
    monkeypatch.setattr(drives, "time", SimpleNamespace(monotonic=lambda: 0, sleep=remount_drive))
    with pytest.raises(SaysoError, match=r"rejected.*timed out") if rejected else nullcontext():
        flash(MODEL, "microbit", drive=tmp_path)
    assert not (tmp_path / "firmware.hex").exists()


@pytest.fixture
def pyocd_calls(monkeypatch):
    """The parsed arguments of each pyOCD call, with the image's start address."""
    pyocd_calls = []

    def run_pyocd(command, cwd, **options):
        # pyOCD's own parser validates the options.
        args = PyOCDTool().build_parser().parse_args(command[3:])
        pyocd_calls.append((args, IntelHex(str(cwd / args.file[0])).minaddr()))
        return subprocess.CompletedProcess(command, 0, "")

    mock = SimpleNamespace(**vars(subprocess) | {"run": run_pyocd})
    monkeypatch.setattr(probes, "subprocess", mock)
    return pyocd_calls


def test_flash_passes_the_device_pack_to_pyocd(usb, pyocd_calls, tmp_path):
    usb.probes.append(make_probe("E661"))
    chip = "core=m4,clock=64MHz,flash=256kB,ram=64kB,name=acme4"
    with pytest.raises(UsageError, match="flash_start"):
        flash(MODEL, find_device(chip))
    result = flash(MODEL, find_device(f"{chip},flash_start=0x8000000"), pack=tmp_path / "a.pdsc")
    [(args, address)] = pyocd_calls
    assert (args.target_override, args.pack, address) == ("acme4", [str(tmp_path)], 0x800_0000)
    assert result.app.name == "bare"


def test_flash_uses_a_probe_when_no_drive_is_mounted(usb, pyocd_calls):
    usb.probes += [make_probe("9901", "nrf51"), make_probe("E661")]
    result = flash(MODEL, "pico")
    [(args, address)] = pyocd_calls
    assert (args.target_override, args.unique_id, address) == ("rp2040", "E661", 0x1000_0000)
    assert args.options == ["auto_unlock=false"]
    assert result.checked_on is None


def test_pyocd_error_output_is_propagated(monkeypatch, tmp_path):
    failure = {"run": lambda command, **_: subprocess.CompletedProcess(command, 1, "No ACK\n")}
    monkeypatch.setattr(probes, "subprocess", SimpleNamespace(**vars(subprocess) | failure))
    with pytest.raises(SaysoError, match="SWD wires:\nNo ACK"):
        probes.load_through_probe(tmp_path / "firmware.hex", "rp2040", "E661")


@pytest.mark.parametrize(
    ("board", "hint"),
    [
        ("pico", "BOOTSEL.*RPI-RP2.*debug probe"),
        ("microbit", "USB cable.*MICROBIT"),
        ("xiao-nrf52840", "reset button twice.*XIAO-SENSE"),
    ],
)
def test_flash_without_a_board_reports_a_connection_hint(board, hint):
    with pytest.raises(SaysoError, match=hint):
        flash(MODEL, board)


def test_flash_identifies_a_pico_2_drive(usb, tmp_path):
    usb.drives.append(create_pico_drive(tmp_path / "E", "RP2350"))
    for drive in None, usb.drives[0]:
        with pytest.raises(SaysoError, match="E: this is a Pico 2"):
            flash(MODEL, "pico", drive=drive)


def test_flash_rejects_an_ambiguous_board_selection(usb, tmp_path):
    usb.probes += [make_probe("AA"), make_probe("BB")]
    with pytest.raises(UsageError, match="--probe: AA, BB"):
        flash(MODEL, "pico")
    usb.drives += [create_pico_drive(tmp_path / "E"), create_pico_drive(tmp_path / "F")]
    with pytest.raises(UsageError, match="--drive"):
        flash(MODEL, "pico")


def test_flash_does_not_write_to_an_unrelated_directory(tmp_path):
    with pytest.raises(SaysoError, match="not the drive"):
        flash(MODEL, "pico", drive=tmp_path)
    assert not any(tmp_path.iterdir())


def test_flash_rejects_an_emulator_only_board():
    with pytest.raises(UsageError, match="sayso hil"):
        flash(MODEL, "native")
