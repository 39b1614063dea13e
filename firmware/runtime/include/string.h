/* The firmware's entire C library. Compilers also emit implicit calls to the first four. */
#ifndef SAYSO_STRING_H
#define SAYSO_STRING_H

#include <stddef.h>

void *memcpy(void *dest, const void *source, size_t count);
void *memmove(void *dest, const void *source, size_t count);
void *memset(void *dest, int value, size_t count);
int memcmp(const void *a, const void *b, size_t count);
size_t strlen(const char *text);
int strcmp(const char *a, const char *b);

#endif
