"""The first slot of a board's model store. See `firmware/apps/model_store/model_store.h`."""

import struct

from sayso.model import Model
from sayso.targets.boards import Board
from sayso.toolchain.binary_model import encode_binary_model

_HEADER = struct.Struct("<II24x")


def encode_slot(model: Model, known_answer: int) -> bytes:
    return _HEADER.pack(known_answer, known_answer ^ 0xFFFF_FFFF) + encode_binary_model(model)


def compute_slot_capacity(board: Board, program_bytes: int) -> int:
    """Return the size of each of the two slots between `program_bytes` and the keyword store."""
    if not board.flash_page_bytes:
        return 0
    free_bytes = board.flash_bytes - board.word_store_bytes - program_bytes
    return free_bytes // (2 * board.flash_page_bytes) * board.flash_page_bytes
