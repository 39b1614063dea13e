#include <stdint.h>
#include <string.h>

/* Without volatile, the compiler would turn each loop into a call of the enclosing function. */
typedef volatile unsigned char byte;

void *memcpy(void *dest, const void *source, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ((byte *)dest)[i] = ((const byte *)source)[i];
    }
    return dest;
}

void *memmove(void *dest, const void *source, size_t count) {
    const int backwards = (uintptr_t)dest > (uintptr_t)source;
    for (size_t i = 0; i < count; i++) {
        const size_t index = backwards ? count - 1 - i : i;
        ((byte *)dest)[index] = ((const byte *)source)[index];
    }
    return dest;
}

void *memset(void *dest, int value, size_t count) {
    for (byte *cursor = dest, *end = cursor + count; cursor != end; cursor++) {
        *cursor = (unsigned char)value;
    }
    return dest;
}

int memcmp(const void *a, const void *b, size_t count) {
    int difference = 0;
    for (size_t i = 0; i < count && difference == 0; i++) {
        difference = ((const byte *)a)[i] - ((const byte *)b)[i];
    }
    return difference;
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (((const byte *)text)[length] != 0) {
        length++;
    }
    return length;
}

int strcmp(const char *a, const char *b) {
    while (*a != 0 && *a == *b) {
        a++;
        b++;
    }
    return (unsigned char)*a - (unsigned char)*b;
}
