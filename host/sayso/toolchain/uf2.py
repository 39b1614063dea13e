"""UF2, the image format of USB mass-storage boot loaders (github.com/microsoft/uf2)."""

import struct

_BLOCK = struct.Struct("<8I476sI")
_MAGIC_START = (0x0A32_4655, 0x9E5D_5157)
_MAGIC_END = 0x0AB1_6F30
_HAS_FAMILY = 0x2000
_PAGE_BYTES = 256
# An RP2040 may fail to write a partially supplied sector (erratum RP2040-E14).
_SECTOR_BYTES = 4096


def to_uf2(image: bytes, address: int, family: int) -> bytes:
    """Return a UF2 file that writes `image` at flash `address` on a chip with ID `family`."""
    image += b"\xff" * (-len(image) % _SECTOR_BYTES)
    offsets = range(0, len(image), _PAGE_BYTES)
    return b"".join(
        _BLOCK.pack(
            *_MAGIC_START,
            *(_HAS_FAMILY, address + offset, _PAGE_BYTES, index, len(offsets), family),
            image[offset : offset + _PAGE_BYTES],
            _MAGIC_END,
        )
        for index, offset in enumerate(offsets)
    )
