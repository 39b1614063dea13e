"""An instruction profile from QEMU's log of executed blocks.

The firmware is not instrumented, so the counts are those of the real code.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.cost.toolchain import Toolchain, run_tool
from sayso.audio import Samples
from sayso.toolchain.firmware import Firmware

STAGES = {
    "converter": ["sayso_convert_s16"],
    "high band": ["sayso_push_at_model_rate", "push_16khz", "sayso_split_bands"],
    "samples": ["sayso_consume_samples"],
    "window": ["sayso_apply_window", "sayso_write_falling_window"],
    "autocorrelation": [
        "sayso_autocorrelate_frame",
        "sayso_accumulate_lags",
        "sayso_accumulate_lags_to_9",
    ],
    "predictor": ["sayso_solve_lpc"],
    "features": [
        "sayso_compute_features",
        "sayso_compute_normalised_features",
        "sayso_lpc_to_cepstrum",
        "sayso_lpc_to_itakura_frame",
    ],
    "cues": ["sayso_compute_auxiliary_features"],
    "encoder": ["sayso_encode_frame", "run_layers", "run_phases", "sayso_normalise_embedding"],
    "matching": [
        "match_templates",
        "sayso_extend_paths",
        "sayso_clear_paths",
        "sayso_advance_itakura_dtw",
    ],
    "decision": ["sayso_push", "process_frame", "sayso_update_endpointer", "sayso_decide_match"],
}
"""A stage lasts from when one of its functions runs until one of another stage's does."""

_STAGE_OF = {"main": ""} | {name: stage for stage, names in STAGES.items() for name in names}
_PUSHES = "sayso_push", "sayso_push_at_model_rate", "sayso_convert_s16"
_INSTRUCTION = re.compile(r"^ *(\w+):\t(\w{4}(?: \w{4})?) +\t(.*)", re.MULTILINE)


@dataclass
class Profile:
    stages: Counter[str] = field(default_factory=Counter)
    functions: Counter[str] = field(default_factory=Counter)
    cycles: int = 0
    """Cycles by the timing of the Cortex-M0, the slowest M4 or Ibex, with no wait states."""
    taken_branches: int = 0

    @property
    def m0_plus_cycles(self) -> int:
        """The cycles of M0 code on a Cortex-M0+, whose taken branches are one cycle shorter."""
        return self.cycles - self.taken_branches

    def scale(self, factor: float) -> "Profile":
        stages, functions = (
            Counter({name: round(count * factor) for name, count in counts.items()})
            for counts in (self.stages, self.functions)
        )
        return Profile(
            stages, functions, round(self.cycles * factor), round(self.taken_branches * factor)
        )


@dataclass
class _Block:
    instructions: int = 0
    cycles: int = 0
    end: int = 0


def _count_arm_cycles(text: str) -> int:
    """Return an instruction's cycles by Arm's reference manuals. A taken branch adds two."""
    name = text.split()[0]
    if name.startswith(("ldm", "stm", "push", "pop")):
        return 2 + text.partition("{")[2].count(",")
    if name.startswith(("ldrd", "strd")):
        return 3
    if name.startswith(("sdiv", "udiv")):
        return 12
    return 2 if name.startswith(("ldr", "str")) or name in ("bl", "mla") else 1


def _count_riscv_cycles(name: str) -> int:
    """Return an instruction's cycles on lowRISC's Ibex with its one-cycle multiplier."""
    if name.startswith(("div", "rem")):
        return 38
    return 2 if re.fullmatch(r"[ls][bhw]u?|mulh\w*", name) else 1


def _disassemble_arm(elf: Path) -> dict[int, tuple[int, int]]:
    """Return (bytes, cycles) by address. QEMU's log lacks them for Helium instructions."""
    listing = run_tool("arm-none-eabi-objdump", "-d", elf)
    return {
        int(address, 16): (2 * len(halves.split()), _count_arm_cycles(text))
        for address, halves, text in _INSTRUCTION.findall(listing)
    }


def _read_executed_blocks(log: Path, firmware: Firmware) -> Iterator[tuple[int, str, _Block]]:
    code = {} if firmware.board.is_riscv else _disassemble_arm(firmware.elf)
    blocks: dict[str, _Block] = {}
    translated = None
    with log.open() as lines:
        for line in lines:
            if line.startswith("Trace"):
                _, _, host_address, state, *function = line.split()
                if translated:
                    blocks[host_address], translated = translated, None
                yield int(state.split("/")[1], 16), "".join(function), blocks[host_address]
            elif line.startswith("IN:"):
                translated = _Block()
            elif translated and line.startswith("0x"):
                if firmware.board.is_riscv:
                    _, digits, name, *_ = line.split()
                    code[int(line[:10], 16)] = len(digits) // 2, _count_riscv_cycles(name)
                address = translated.end or int(line[:10], 16)
                while address <= int(line[:10], 16):
                    size, cycles = code[address]
                    address = translated.end = address + size
                    translated.instructions += 1
                    translated.cycles += cycles


def profile_firmware(
    toolchain: Toolchain, firmware: Firmware, audio: Samples, skipped_hops: int
) -> Profile:
    """Profile the calls of `sayso_push` after the first `skipped_hops`."""
    log = toolchain.directory / "trace.log"
    toolchain.run(firmware, audio, "-d", "in_asm,exec,nochain", "-D", log)
    totals, stage, expected, hop = Profile(), "", 0, 0
    for address, function, block in _read_executed_blocks(log, firmware):
        if not stage and function in _PUSHES:
            hop += 1
        if stage or function in _PUSHES:
            stage = _STAGE_OF.get(function.partition(".")[0], stage)
        if stage and hop > skipped_hops:
            totals.stages[stage] += block.instructions
            totals.functions[function] += block.instructions
            totals.cycles += block.cycles + 2 * (address != expected)
            totals.taken_branches += address != expected
        expected = block.end
    log.unlink()
    return totals
