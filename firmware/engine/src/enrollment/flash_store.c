/* Enrolled keywords in flash. Each save writes all of them to the pages after the previous save's,
 * circularly, for wear levelling. The header is programmed last, and the previous save's pages are
 * untouched. So the header with the highest sequence number has a complete payload unless the
 * flash corrupts it, in which case an earlier save is loaded. */
#include "../bytes.h"
#include "../crc32.h"
#include "records.h"
#include "vocabulary.h"

#define PROGRAM_BYTES 32u /* the programming granularity, as chips with ECC need */
#define MASK_BITS 32u
#define MAGIC 0x31575953u

/* Little-endian, as on every core that the engine runs on. */
typedef struct {
    uint32_t magic;
    uint32_t sequence;
    uint32_t page; /* its own page, so that a copy in a payload is not a valid header */
    uint32_t bytes;
    uint32_t payload_crc;
    uint32_t skipped_pages; /* bit i is set if the save omits page `page` + i */
    uint32_t unused;
    uint32_t crc;
} header;

static uint32_t count_pages(const sayso_flash *flash, size_t bytes) {
    return (uint32_t)((PROGRAM_BYTES + bytes - 1) / flash->page_bytes + 1);
}

/* Returns the distance in pages from the header of `save` to its page `index`. */
static uint32_t get_page_distance(const header *save, uint32_t index) {
    for (uint32_t bit = 0; bit <= index && bit < MASK_BITS; bit++) {
        index += save->skipped_pages >> bit & 1u;
    }
    return index;
}

/* Returns the page count of `save`, including skipped pages. */
static uint32_t count_spanned_pages(const sayso_flash *flash, const header *save) {
    return get_page_distance(save, count_pages(flash, save->bytes) - 1) + 1;
}

/* Returns the flash offset of byte `position` of `save`. */
static uint32_t get_flash_offset(const sayso_flash *flash, const header *save, size_t position) {
    const uint32_t distance = get_page_distance(save, (uint32_t)(position / flash->page_bytes));
    return (save->page + distance) % flash->page_count * flash->page_bytes +
           (uint32_t)(position % flash->page_bytes);
}

/* Returns how many of `count` bytes from `position` lie in the same page. */
static size_t count_contiguous_bytes(const sayso_flash *flash, size_t position, size_t count) {
    const size_t capacity = flash->page_bytes - position % flash->page_bytes;
    return count < capacity ? count : capacity;
}

static bool is_header_valid(const header *save, uint32_t page) {
    return save->magic == MAGIC && save->page == page &&
           save->crc == sayso_compute_crc32(save, offsetof(header, crc));
}

/* Corrects a single-bit error in I/O save, which was read from `page`. Returns whether it is valid.
 */
static bool correct_header(header *save, uint32_t page) {
    if (is_header_valid(save, page)) {
        return true;
    }
    uint8_t *bytes = (uint8_t *)save;
    for (unsigned bit = 0; bit < 8 * sizeof *save; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1u << bit % 8);
        if (is_header_valid(save, page)) {
            return true;
        }
        bytes[bit / 8] ^= (uint8_t)(1u << bit % 8);
    }
    return false;
}

static bool is_geometry_valid(const sayso_flash *flash) {
    return flash->page_count >= 2 && flash->page_bytes > 0 &&
           flash->page_bytes % PROGRAM_BYTES == 0;
}

/* O latest: the newest header up to `max_sequence`, where 0 is no limit. Its `sequence` is 0 if
 * there is none. Returns false if a page was unreadable. */
static bool find_latest_header(const sayso_flash *flash, uint32_t max_sequence, header *latest) {
    bool all_readable = true;
    *latest = (header){.sequence = 0};
    for (uint32_t page = 0; page < flash->page_count; page++) {
        header candidate;
        if (!flash->read(flash->context, page * flash->page_bytes, &candidate, sizeof candidate)) {
            all_readable = false;
        } else if (correct_header(&candidate, page) && candidate.sequence > latest->sequence &&
                   (max_sequence == 0 || candidate.sequence <= max_sequence)) {
            *latest = candidate;
        }
    }
    return all_readable;
}

/* O data[count]: the payload of `save` from `offset`. */
static bool read_payload(const sayso_flash *flash, const header *save, size_t offset, uint8_t *data,
                         size_t count) {
    for (size_t done = 0, run; done < count; done += run) {
        const size_t position = PROGRAM_BYTES + offset + done;
        run = count_contiguous_bytes(flash, position, count - done);
        if (!flash->read(flash->context, get_flash_offset(flash, save, position), data + done,
                         run)) {
            return false;
        }
    }
    return true;
}

/* Imports the newest save whose payload matches its CRC. I/O payload[capacity]: the import buffer.
 */
static sayso_status load_valid_save(sayso_teacher *teacher, const sayso_flash *flash,
                                    uint8_t *payload, size_t capacity) {
    header save;
    sayso_status fault = find_latest_header(flash, 0, &save) ? SAYSO_OK : SAYSO_FLASH_ERROR;
    while (save.sequence > 0) {
        if (save.bytes > capacity) {
            return SAYSO_NO_ROOM;
        }
        const bool readable = read_payload(flash, &save, 0, payload, save.bytes);
        if (readable && sayso_compute_crc32(payload, save.bytes) == save.payload_crc) {
            const sayso_status status = sayso_import_words(teacher, payload, save.bytes);
            return status == SAYSO_OK && fault != SAYSO_OK ? SAYSO_RECOVERED : status;
        }
        fault = readable ? SAYSO_DAMAGED : SAYSO_FLASH_ERROR;
        if ((teacher->max_sequence = save.sequence - 1) == 0) {
            break;
        }
        find_latest_header(flash, teacher->max_sequence, &save);
    }
    return fault;
}

sayso_status sayso_load_words(sayso_teacher *teacher, const sayso_flash *flash) {
    size_t capacity;
    uint8_t *payload = sayso_import_buffer(teacher, &capacity);
    teacher->max_sequence = 0;
    const sayso_status status = is_geometry_valid(flash)
                                    ? load_valid_save(teacher, flash, payload, capacity)
                                    : SAYSO_NO_ROOM;
    teacher->stored = status == SAYSO_RECOVERED ? SAYSO_OK : status;
    if (teacher->used <= SAYSO_VOCABULARY_HEADER_BYTES) {
        const sayso_status stored = teacher->stored;
        sayso_forget(teacher,
                     SAYSO_ALL_WORDS); /* restores the header, and releases the wake word */
        teacher->stored = stored;
    } else {
        sayso_remove_merged_keywords(teacher);
    }
    return status;
}

size_t sayso_read_words(const sayso_teacher *teacher, const sayso_flash *flash, size_t offset,
                        uint8_t *data, size_t count) {
    const bool is_loaded = teacher->stored == SAYSO_OK;
    header save = {.bytes = is_loaded ? (uint32_t)teacher->used : 0};
    if (!is_loaded && teacher->stored != SAYSO_DAMAGED && teacher->stored != SAYSO_FLASH_ERROR &&
        is_geometry_valid(flash)) {
        find_latest_header(flash, teacher->max_sequence, &save);
    }
    if (offset >= save.bytes) {
        return 0;
    }
    count = count < save.bytes - offset ? count : save.bytes - offset;
    if (is_loaded) {
        sayso_memcpy(data, teacher->memory + offset, count);
    }
    return is_loaded || read_payload(flash, &save, offset, data, count) ? count : 0;
}

/* Programs data[PROGRAM_BYTES] at `offset` and reads it back, since worn flash fails silently. */
static bool program_and_verify(const sayso_flash *flash, uint32_t offset, const void *data) {
    uint8_t read_back[PROGRAM_BYTES];
    return flash->program(flash->context, offset, data, PROGRAM_BYTES) &&
           flash->read(flash->context, offset, read_back, PROGRAM_BYTES) &&
           sayso_memcmp(read_back, data, PROGRAM_BYTES) == 0;
}

/* O page_index: on failure, the index within `save` of the page that failed. */
static bool write_save(const sayso_flash *flash, const header *save, const uint8_t *payload,
                       uint32_t *page_index) {
    for (*page_index = 0; *page_index < count_pages(flash, save->bytes); ++*page_index) {
        if (!flash->erase(flash->context,
                          get_flash_offset(flash, save, *page_index * flash->page_bytes))) {
            return false;
        }
    }
    for (uint32_t done = 0; done < save->bytes; done += PROGRAM_BYTES) {
        uint8_t block[PROGRAM_BYTES] = {0};
        sayso_memcpy(block, payload + done,
                     save->bytes - done < PROGRAM_BYTES ? save->bytes - done : PROGRAM_BYTES);
        *page_index = (PROGRAM_BYTES + done) / flash->page_bytes;
        if (!program_and_verify(flash, get_flash_offset(flash, save, PROGRAM_BYTES + done),
                                block)) {
            return false;
        }
    }
    *page_index = 0;
    return program_and_verify(flash, get_flash_offset(flash, save, 0), save);
}

sayso_status sayso_save_words(sayso_teacher *teacher, const sayso_flash *flash) {
    sayso_stop_teaching(teacher);
    size_t bytes;
    const uint8_t *payload = sayso_export_words(teacher, &bytes);
    if (payload != NULL && teacher->stored != SAYSO_OK) {
        return teacher->stored;
    }
    if (payload == NULL || !is_geometry_valid(flash) ||
        count_pages(flash, bytes) > flash->page_count / 2) {
        return SAYSO_NO_ROOM;
    }
    header previous;
    /* An unreadable header may become readable again, and must then be older than this save. */
    const uint32_t sequence_gap = find_latest_header(flash, 0, &previous) ? 0 : flash->page_count;
    header save = {.magic = MAGIC,
                   .sequence = previous.sequence + sequence_gap,
                   .bytes = (uint32_t)bytes,
                   .payload_crc = sayso_compute_crc32(payload, bytes)};
    if (teacher->max_sequence > 0) {
        find_latest_header(flash, teacher->max_sequence, &previous);
    }
    sayso_status status = SAYSO_NO_ROOM;
    uint32_t start = previous.sequence > 0 ? count_spanned_pages(flash, &previous) : 0, page_index;
    while (start + count_spanned_pages(flash, &save) <= flash->page_count) {
        save.sequence++; /* A failed attempt may have left a valid header. */
        save.page = (previous.page + start) % flash->page_count;
        save.crc = sayso_compute_crc32(&save, offsetof(header, crc));
        if (write_save(flash, &save, payload, &page_index)) {
            teacher->max_sequence = 0;
            return SAYSO_OK;
        }
        status = SAYSO_FLASH_ERROR;
        const uint32_t distance = get_page_distance(&save, page_index);
        if (distance == 0 || distance >= MASK_BITS) {
            start += distance + 1;
            save.skipped_pages = 0;
        } else {
            save.skipped_pages |= (uint32_t)1 << distance;
        }
    }
    return status;
}
