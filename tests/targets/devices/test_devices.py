"""Devices from CMSIS packs. Every pack here is synthetic, and nothing is downloaded."""

import json
import subprocess
import zipfile

import cmsis_pack_manager
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from sayso.base.errors import SaysoError, UsageError
from sayso.cli import app
from sayso.targets.devices import find_device, list_devices
from sayso.toolchain.target import get_core_flags

MEMORY = """<memory name="Flash" access="rx" start="0x08000000" size="0x20000" startup="1"/>
<memory name="RAM" access="rwx" start="0x20000000" size="0x8000" default="1"/>"""

PDSC = f"""<?xml version="1.0" encoding="UTF-8"?>
<package schemaVersion="1.7">
<vendor>Acme</vendor><name>Acme_DFP</name><description>Chips</description><url>file:///</url>
<releases><release version="1.0.0">First</release></releases>
<devices><family Dfamily="AC" Dvendor="Generic:5">
<subFamily DsubFamily="AC0"><processor Dcore="Cortex-M0+" Dclock="24000000"/>
  <device Dname="AC010">
    <memory id="IROM1" start="0" size="65536" startup="1" default="1"/>
    <memory id="IRAM1" start="0x20000000" size="0x2000" default="1"/>
    <variant Dvariant="AC010Kx"/>
    <variant Dvariant="AC010Rx"><processor Dclock="48000000"/></variant>
  </device>
</subFamily>
<device Dname="AC400"><processor Dcore="Cortex-M4" Dfpu="SP_FPU" Dclock="80000000"/>
  <memory name="Bank1" access="rx" start="0x08000000" size="0x40000" startup="1" default="1"/>
  <memory name="Bank2" access="rx" start="0x08040000" size="0x20000" startup="1" default="1"/>
  <memory name="Bank3" access="rx" start="0x08060000" size="0x20000" default="1"/>
  <memory name="External" access="rx" start="0x90000000" size="0x1000000"/>
  <memory name="Coupled" access="rw" start="0x10000000" size="0x20000" default="1"/>
  <memory name="SRAM1" access="rwx" start="0x20000000" size="0x8000" default="1"/>
  <memory name="SRAM2" access="rwx" start="0x20008000" size="0x4000" default="1"/>
  <memory name="Radio" access="rwx" start="0x2000C000" size="0x4000"/>
  <memory name="Registers" access="rwp" start="0x40000000" size="0x100000" default="1"/>
</device>
<device Dname="AC330">
  <processor Pname="main" Dcore="Cortex-M33" Ddsp="DSP"/>
  <processor Pname="radio" Dcore="Cortex-M33" Ddsp="NO_DSP"/>{MEMORY}
  <memory Pname="radio" name="Own" access="rx" start="0x1000000" size="0x80000" startup="1"/>
</device>
<device Dname="AC331"><processor Dcore="Cortex-M33" Ddsp="NO_DSP"/>{MEMORY}</device>
<device Dname="AC520"><processor Dcore="Cortex-M52" Dmve="MVE"/>{MEMORY}</device>
<device Dname="AC550"><processor Dcore="Cortex-M55"/>{MEMORY}</device>
<device Dname="BIG7"><processor Dcore="Cortex-A7"/>{MEMORY}</device>
<device Dname="BARE"><processor Dcore="Cortex-M7"/>
  <memory name="RAM" access="rwx" start="0x20000000" size="0x8000"/>
</device>
</family></devices></package>"""


@pytest.fixture(scope="module")
def pdsc(tmp_path_factory):
    path = tmp_path_factory.mktemp("pack") / "Acme.Acme_DFP.pdsc"
    path.write_text(PDSC)
    return path


@pytest.fixture
def index_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(cmsis_pack_manager, "user_data_dir", lambda _: str(tmp_path))
    return tmp_path


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_variant_inherits_its_core_and_parses_a_decimal_zero_address(pdsc):
    chip = find_device(" ac010rx ", pdsc)
    assert (chip.name, chip.core, chip.clock_hz) == ("AC010Rx", "cortex-m0plus", 48_000_000)
    assert (chip.flash_start, chip.flash_bytes, chip.ram_bytes) == (0, 65536, 8192)


def test_contiguous_banks_are_merged_and_special_regions_are_excluded(pdsc):
    chip = find_device("AC400", pdsc)
    assert (chip.flash_start, chip.flash_bytes) == (0x0800_0000, 0x80000)
    assert (chip.ram_start, chip.ram_bytes) == (0x2000_0000, 0xC000)


def test_memory_of_a_secondary_core_is_excluded(pdsc):
    assert find_device("AC330", pdsc).flash_bytes == 0x20000


def test_only_declared_extensions_are_enabled(pdsc):
    cores = {chip.name: chip.core + chip.core_options for chip in list_devices(pdsc)}
    assert cores["AC330"] == "cortex-m33"
    assert cores["AC331"] == "cortex-m33+nodsp"
    assert cores["AC520"] == "cortex-m55"
    assert cores["AC550"] == "cortex-m55+nomve"


@pytest.mark.parametrize(
    "core", ["0", "0+", "1", "3", "4", "7", "23", "33", "35P", "52", "55", "85"]
)
def test_gcc_accepts_the_flags_of_every_cortex_m(core, tmp_path):
    (tmp_path / "a.pdsc").write_text(PDSC.replace("Cortex-M52", f"Cortex-M{core}"))
    flags = get_core_flags(find_device("AC520", tmp_path / "a.pdsc"))
    subprocess.run(
        ["arm-none-eabi-gcc", *flags, "-fsyntax-only", "-xc", "-"], input=b"", check=True
    )


def test_pack_archive_and_windows_encoded_pdsc_list_the_same_devices(pdsc, tmp_path):
    pack = write_zip(tmp_path / "ACME.PACK", {"Examples/x.pdsc": "<package/>", "Acme.PDSC": PDSC})
    windows = tmp_path / "wïndows.pdsc"
    windows.write_text(PDSC, encoding="utf-8-sig", newline="\r\n")
    assert list_devices(pack) == list_devices(windows) == list_devices(pdsc)


@pytest.mark.parametrize(
    ("name", "hint"), [("ac010", "AC010Kx, AC010Rx"), ("AC40O", "AC400"), ("zzzzzz", "--pack")]
)
def test_unknown_device_error_suggests_similar_names(pdsc, name, hint):
    with pytest.raises(UsageError, match=hint):
        find_device(name, pdsc)


@pytest.mark.parametrize(("name", "cause"), [("BIG7", "not a Cortex-M"), ("BARE", "no flash")])
def test_unsupported_device_error_names_the_cause(pdsc, name, cause):
    with pytest.raises(SaysoError, match=cause):
        find_device(name, pdsc)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "corrupt"),
        (PDSC[:900], "corrupt"),
        ("<html>Not found</html>", "not a CMSIS pack"),
        ("<package/>", "describes no device"),
        (PDSC.replace("<vendor>Acme</vendor>", ""), "corrupt"),
        (PDSC.replace('size="65536"', 'size="64K"'), "size is '64k'"),
    ],
    ids=["empty", "truncated", "web page", "software pack", "no vendor", "bad number"],
)
def test_corrupt_pdsc_error_names_the_file(tmp_path, text, cause):
    path = tmp_path / "bad.pdsc"
    path.write_text(text)
    with pytest.raises(SaysoError, match=rf"bad\.pdsc.*{cause}"):
        list_devices(path)


def test_list_devices_rejects_a_missing_pdsc_or_pack(tmp_path):
    with pytest.raises(SaysoError, match=r"no \.pdsc"):
        list_devices(write_zip(tmp_path / "other.pack", {"readme.txt": "hello"}))
    with pytest.raises(SaysoError, match=r"gone\.pack: cannot read"):
        list_devices(tmp_path / "gone.pack")


@settings(max_examples=150, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=3), st.booleans())
def test_corrupted_pack_parses_identically_or_raises_sayso_error(pdsc, fraction, garbage, truncate):
    pack = pdsc.with_suffix(".pack")
    data = write_zip(pack, {"Acme.pdsc": PDSC}).read_bytes()
    offset = int(fraction * len(data))
    pack.write_bytes(data[:offset] + garbage + (b"" if truncate else data[offset + 1 :]))
    try:
        assert list_devices(pack) == list_devices(pdsc)
    except SaysoError as error:
        assert ".pack" in str(error)


def test_find_device_falls_back_to_the_index(pdsc, index_directory):
    indexed = index_directory / "indexed.pdsc"
    indexed.write_text(PDSC.replace("Cortex-M52", "Cortex-M55"))
    cmsis_pack_manager.Cache(True, True).add_pack_from_path(str(indexed))
    assert find_device("AC400").flash_bytes == 0x80000
    (index_directory / "Acme.Acme_DFP.1.0.0.pdsc").write_text(PDSC)
    assert find_device("AC010Kx") == find_device("AC010Kx", pdsc)


def test_missing_or_corrupt_index_error_names_the_download_command(index_directory):
    with pytest.raises(SaysoError, match=r"no index.*pack-manager cache descriptors"):
        find_device("AC400")
    (index_directory / "index.json").write_text('{"AC4')
    with pytest.raises(SaysoError, match="corrupt index"):
        find_device("AC400")


def test_boards_command_lists_built_in_boards_or_pack_devices(pdsc):
    def run_boards(*options):
        return CliRunner().invoke(app, ["boards", *options]).stdout

    rows = [" ".join(row.split()) for row in run_boards().splitlines()]
    assert "microbit cortex-m0 16 MHz 256 kB 16 kB BBC micro:bit v1 (nRF51822)" in rows
    assert len(json.loads(run_boards("--pack", str(pdsc), "--json"))) == 7
    [chip] = json.loads(run_boards("--pack", str(pdsc), "--device", "ac331", "--json"))
    assert (chip["core"], chip["ram_bytes"], chip["emulated"]) == ("cortex-m33+nodsp", 32768, False)
