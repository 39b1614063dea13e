"""The cost regression gate. `python -m benchmarks.cost.gate` records a new baseline."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks.cost.measure import Figures, build_listener, measure_workload
from benchmarks.cost.toolchain import CORES, Toolchain, run_tool
from benchmarks.cost.workloads import create_seeded_workloads
from sayso.base.files import write_file_atomically
from sayso.toolchain.compilers import find_compiler

RECORD = Path(__file__).with_name("recorded.json")
MAX_GROWTH = 0.03


def measure_core(core: str, directory: Path) -> dict[str, Figures]:
    toolchain = Toolchain(CORES[core], directory / core)
    return {
        workload.name: measure_workload(
            toolchain, build_listener(toolchain, workload.model), workload
        )
        for workload in create_seeded_workloads()
    }


def _get_costs(figures: Figures) -> dict[str, int]:
    return {name: value for name, value in asdict(figures).items() if name != "correct_count"}


def _describe_compilers() -> str:
    gcc, clang = (
        run_tool(*find_compiler(CORES[core]).compile, "-dumpversion").strip()
        for core in ("M0", "RV32")
    )
    return f"GCC {gcc} (Arm) and Clang {clang} (RV32)"


def find_regressions(core: str, measured: dict[str, Figures]) -> list[str]:
    """Return a message for each figure that exceeds its baseline by more than MAX_GROWTH."""
    record = json.loads(RECORD.read_text())
    return [
        f"{core}, {workload}: {name} is {value:,} with {_describe_compilers()}, "
        f"and was {before:,} with {record['compiler']}"
        for workload, figures in measured.items()
        for name, value in _get_costs(figures).items()
        if value > (1 + MAX_GROWTH) * (before := record[core][workload][name])
    ]


def main() -> None:
    record: dict[str, object] = {"compiler": _describe_compilers()}
    with tempfile.TemporaryDirectory() as scratch:
        for core in CORES:
            measured = measure_core(core, Path(scratch))
            record[core] = {workload: _get_costs(figures) for workload, figures in measured.items()}
    write_file_atomically(RECORD, json.dumps(record, indent=2) + "\n")
    print(f"Wrote {RECORD}")


if __name__ == "__main__":
    main()
