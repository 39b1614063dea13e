#ifndef SAYSO_CRC32_H
#define SAYSO_CRC32_H

#include <stddef.h>
#include <stdint.h>

/* Returns the CRC-32 (zlib, Ethernet) of the bytes whose CRC-32 is `previous`, then data[length].
 */
uint32_t sayso_extend_crc32(uint32_t previous, const void *data, size_t length);

static inline uint32_t sayso_compute_crc32(const void *data, size_t length) {
    return sayso_extend_crc32(0, data, length);
}

#endif
