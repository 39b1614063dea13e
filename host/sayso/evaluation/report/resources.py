"""Flash, RAM and CPU usage relative to a board's limits."""

from dataclasses import dataclass

from sayso.evaluation.report.run import Run
from sayso.targets import cost_model
from sayso.targets.boards import Board, list_boards


@dataclass(frozen=True)
class Meter:
    name: str
    fraction: float
    text: str
    measured: bool
    limit: float = 1

    @property
    def exceeds_limit(self) -> bool:
        return self.fraction > self.limit


@dataclass(frozen=True)
class BoardUsage:
    board: Board
    meters: tuple[Meter, ...]

    @property
    def fits(self) -> bool:
        return not any(meter.exceeds_limit for meter in self.meters)


def compute_board_usage(run: Run, board: Board | None) -> list[BoardUsage]:
    """Return the usage on `board`, else on the model's target board, else on all built-in ones."""
    built_in = [candidate for candidate in list_boards() if not candidate.is_native]
    targets = [board] if board else [b for b in built_in if b.name == run.model.training.board]
    return [_compute_usage(run, b) for b in [b for b in targets if not b.is_native] or built_in]


def _compute_usage(run: Run, board: Board) -> BoardUsage:
    cost = cost_model.estimate_cost(run.model, board)
    board_run = run.board_run if run.board_run and run.board_run.board == board else None
    flash = board_run.flash_bytes if board_run else None
    ram = board_run.ram_bytes if board_run else None
    clock = f"{board.clock_hz / 1e6:g} MHz"

    def format_instruction_rate(instructions: int) -> str:
        return f"{instructions / 1e6:.1f} M instructions a second at {clock}"

    # The engine idles in the pauses of a test, so its mean load does not prove real time.
    speech_text = f"In unbroken speech, {format_instruction_rate(cost.instructions)}"
    meters = [
        _build_memory_meter("Flash", flash, cost.flash_bytes, board.flash_bytes),
        _build_memory_meter("RAM", ram, cost.ram_bytes, board.ram_bytes),
        Meter("CPU", cost.load, speech_text, False, cost_model.MAX_LOAD),
    ]
    if board_run and board_run.load:
        text = f"In this test, at {clock}"
        meters.append(Meter("CPU", board_run.load, text, True, cost_model.MAX_LOAD))
    elif board_run and (instruction_rate := board_run.instructions_per_second):
        load = cost.load * instruction_rate / cost.instructions
        text = f"In this test, {format_instruction_rate(instruction_rate)}"
        meters.append(Meter("CPU", load, text, True, cost_model.MAX_LOAD))
    return BoardUsage(board, tuple(meters))


def _build_memory_meter(name: str, measured: int | None, estimated: int, limit: int) -> Meter:
    used = measured or estimated
    return Meter(name, used / limit, f"{used / 1024:,.1f} of {limit // 1024:,} kB", bool(measured))
