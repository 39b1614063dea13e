/* The quantised templates of a Sayso model, for {{ name }}_model.c alone. Generated: do not edit. */
#ifndef {{ NAME }}_TEMPLATES_H
#define {{ NAME }}_TEMPLATES_H 0x{{ stamp }}u

#include "{{ name }}_model.h"

#if {{ NAME }}_MODEL_H + 0 != {{ NAME }}_TEMPLATES_H || {{ NAME }}_MODEL_C + 0 != {{ NAME }}_TEMPLATES_H
#error "{{ name }}_model.c and its two headers are of different models. Generate them again."
#endif

/* The assembly kernels load four bytes at a time. Other compilers use the C kernels. */
#ifdef __GNUC__
#define SAYSO_ALIGNED __attribute__((aligned(4)))
#else
#define SAYSO_ALIGNED
#endif

{% for field, array in model.engine_fields.items() if array is not number and array.size %}
static const {{ array.dtype.name }}_t {{ field }}[] SAYSO_ALIGNED = {
{% if array.ndim == 2 %}
{% for template in templates %}
    {{ words[template.word].text | c_comment }}
{{ array[template.frames].ravel() | c_array(array.shape[1] if array.shape[1] < 16 else 16) }}
{% endfor %}
{% else %}
{{ array | c_array(12) }}
{% endif %}
};

{% endfor %}
{% for layer in model.layers %}
{% set layer_number = loop.index %}
{% for field, array in layer.fields.items() if array is not number and array.size %}
static const {{ array.dtype.name }}_t {{ field }}_{{ layer_number }}[] SAYSO_ALIGNED = {
{{ array.ravel() | c_array(16 // array.itemsize) }}
};

{% endfor %}
{% endfor %}
{% if model.layers %}
/* The encoder. Its name identifies its content, so of the models that have the same one, a linker
 * that discards unused sections keeps a single copy. */
#if defined(__GNUC__) && defined(__ELF__)
__attribute__((weak))
#else
static
#endif
const sayso_layer {{ encoder_identifier }}[] = {
{% for layer in model.layers %}
{% set layer_number = loop.index %}
    {
{% for field, value in layer.fields.items() %}
        .{{ field }} = {{ value if value is number else "%s_%d" | format(field, layer_number) if value.size else "NULL" }},
{% endfor %}
    },
{% endfor %}
};

{% endif %}
{% if model.grammar %}
{% for field, array in model.grammar_fields.items() if array is not number and array.size %}
static const {{ array.dtype.name }}_t grammar_{{ field }}[] SAYSO_ALIGNED = {
{{ array.ravel() | c_array(16 if array.itemsize == 1 else 8) }}
};

{% endfor %}
static const sayso_grammar grammar = {
    .search = &sayso_sentence_search,
{% for field, value in model.grammar_fields.items() %}
    .{{ field }} = {{ value if value is number else "grammar_" + field if value.size else "NULL" }},
{% endfor %}
};

{% endif %}
#endif
