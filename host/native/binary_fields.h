/* The tags of the binary model's fields, for the host's writer. */
#ifndef SAYSO_HOST_BINARY_FIELDS_H
#define SAYSO_HOST_BINARY_FIELDS_H

#include "binary/fields.h"
#include "sayso_binary.h"

typedef struct {
    uint8_t tag;
    const char *name;
} host_field;

#define HOST_FIELD(tag, owner, name, ...) {tag, #name},
#define HOST_FIELD_TABLE(FIELDS) {FIELDS(HOST_FIELD, HOST_FIELD, HOST_FIELD)}

static const host_field host_header_fields[] = HOST_FIELD_TABLE(SAYSO_HEADER_FIELDS);
static const host_field host_layer_fields[] = HOST_FIELD_TABLE(SAYSO_LAYER_FIELDS);
static const host_field host_vocabulary_fields[] = HOST_FIELD_TABLE(SAYSO_VOCABULARY_FIELDS);
static const host_field host_grammar_fields[] = HOST_FIELD_TABLE(SAYSO_GRAMMAR_FIELDS);

#endif
