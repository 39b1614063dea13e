/* A Sayso model. Generated: do not edit. */
#define {{ NAME }}_MODEL_C 0x{{ stamp }}u
#include "{{ name }}_templates.h"

#if {{ NAME }}_TEMPLATES_H + 0 != {{ NAME }}_MODEL_C
#error "{{ name }}_model.c and its two headers are of different models. Generate them again."
#endif

{% if words %}
static const char *const words[] = {
{% for word in words %}
    {{ word.text | c_string }},
{% endfor %}
};

{% endif %}
const sayso_model {{ name }}_trained_model = {
    .format_version = {{ format_version }},
    .words = {{ "words" if words else "NULL" }},
    .id = {{ NAME }}_MODEL_ID,
    .method = &sayso_method_{{ model.engine_method }},
{% for field, value in model.engine_fields.items() %}
    .{{ field }} = {{ wake_identifier if field == "wake_word" else value if value is number else field if value.size else "NULL" }},
{% endfor %}
{% if model.front_end.cues %}
    .cues = &sayso_{{ model.front_end.engine_cues }},
{% endif %}
{% if model.engine_encoding %}
    .encoding = &sayso_{{ model.engine_encoding }},
{% endif %}
{% if model.layers %}
    .layers = {{ encoder_identifier }},
{% endif %}
{% if model.grammar %}
    .grammar = &grammar,
{% endif %}
};
{% if model.teachable %}

const sayso_teachable {{ name }}_teachable_model = {
    .model = &{{ name }}_trained_model,
    .encoder_id = 0x{{ "%08X" | format(model.teachable.encoder_id) }}u,
    .usual_q12 = {{ model.teachable.usual_q12 }},
    .chance_q12 = {{ model.teachable.chance_q12 }},
};
{% endif %}
