/* A Sayso model of {{ words | length }} keywords, with {{ model.method }} templates. Generated: do not edit. */
#if defined({{ NAME }}_MODEL_H) && {{ NAME }}_MODEL_H + 0 != 0x{{ stamp }}u
#error "Two different models are both named {{ name }}. Generate each with a distinct --name."
#endif

#ifndef {{ NAME }}_MODEL_H
#define {{ NAME }}_MODEL_H 0x{{ stamp }}u /* the same in the three files that were generated together */

#include "sayso.h"

#if SAYSO_FORMAT_VERSION != {{ format_version }}
#error "This model's headers are of format version {{ format_version }}, and the engine is of another. Generate them again with the Sayso that the engine came from."
#endif

#define {{ NAME }}_MODEL_ID 0x{{ "%08X" | format(model.id) }}u
#define {{ NAME }}_MODEL_WORDS {{ words | length }}
#define {{ NAME }}_MODEL_WORK_WORDS {{ work_words }} /* the length of sayso_init's `work` */
#define {{ NAME }}_MODEL_SAMPLE_RATE {{ model.sample_rate }} /* for sayso_push_at_model_rate */
/* 1 if background speech triggers the model, so that it needs a push-to-talk button. */
#define {{ NAME }}_MODEL_PUSH_TO_TALK {{ 1 if model.method == "itakura" else 0 }}
/* 1 if the model supports keyword enrollment: see sayso_teach.h. */
#define {{ NAME }}_MODEL_TEACHABLE {{ 1 if model.teachable else 0 }}
/* 1 if the model has sentences. */
#define {{ NAME }}_MODEL_SENTENCES {{ 1 if model.grammar else 0 }}
#define {{ NAME }}_MODEL_SLOTS {{ model.grammar.slots | length if model.grammar else 0 }}

{% if words %}
enum {
{% for word in words %}
    {{ word.identifier }} = {{ loop.index0 }}{{ "" if loop.last else "," }} {{ word.text | c_comment }}
{% endfor %}
};

{% endif %}
{% for enumeration in sentence_enums if enumeration.constants %}
{{ enumeration.comment | c_comment }}
enum {
{% for identifier, value, text in enumeration.constants %}
    {{ identifier }} = {{ value }}{{ "" if loop.last else "," }} {{ text | c_comment }}
{% endfor %}
};

{% endfor %}
#ifdef __cplusplus
extern "C" {
#endif

/* The suffix makes code that was compiled with another model's header fail to link. */
#define {{ name }}_trained_model {{ name }}_trained_model_{{ stamp }}
extern const sayso_model {{ name }}_trained_model;
{% if model.teachable %}
#define {{ name }}_teachable_model {{ name }}_teachable_model_{{ stamp }}
extern const sayso_teachable {{ name }}_teachable_model;
{% endif %}

#ifdef __cplusplus
}
#endif

#endif
