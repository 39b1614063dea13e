/* The MicroPython module `sayso`:
 *
 *     recognizer = sayso.Recognizer(rate=16000)
 *     for command in recognizer.push(pcm):
 *         print(command.word, command.slots)
 */
#include <string.h>

#include "py/runtime.h"

#include "sayso_audio.h"
#include "sayso_binary.h"
#include "{{ name }}_model.h"

#define BLOCK_SAMPLES 128

typedef struct {
    mp_obj_base_t base;
    mp_obj_t file;     /* the binary model's bytes, which the garbage collector must keep */
    mp_obj_t commands; /* the list that the current call returns */
    sayso_binary_model *loaded;
    const sayso_model *model;
    int32_t *work;
    bool converts;
    sayso_engine engine;
    sayso_converter converter;
} recognizer;

static mp_obj_t to_str(const char *text) {
    return mp_obj_new_str(text, strlen(text));
}

static mp_obj_t to_milliseconds(uint32_t hops) {
    return mp_obj_new_int_from_uint(hops * 20);
}

static void append_command(void *context, const sayso_result *command) {
    static const qstr fields[] = {MP_QSTR_word,  MP_QSTR_slots,    MP_QSTR_confidence,
                                  MP_QSTR_score, MP_QSTR_start_ms, MP_QSTR_end_ms};
    recognizer *self = context;
    const sayso_model *model = self->model;
    const mp_obj_t slots = mp_obj_new_dict(0);
    int32_t value;
    for (int slot = 0; sayso_get_slot_name(model, slot) != NULL; slot++) {
        if (sayso_get_slot(model, command, slot, &value)) {
            const char *text = sayso_get_slot_text(model, slot, value);
            mp_obj_dict_store(slots, to_str(sayso_get_slot_name(model, slot)),
                              text != NULL ? to_str(text) : mp_obj_new_int(value));
        }
    }
    const mp_obj_t items[] = {
        command->word == SAYSO_NO_WORD ? mp_const_none : to_str(model->words[command->word]),
        slots,
        MP_OBJ_NEW_SMALL_INT(command->confidence),
        mp_obj_new_int(command->score),
        to_milliseconds(command->start),
        to_milliseconds(command->end),
    };
    if (self->commands == mp_const_empty_tuple) {
        self->commands = mp_obj_new_list(0, NULL);
    }
    mp_obj_list_append(self->commands, mp_obj_new_attrtuple(fields, MP_ARRAY_SIZE(items), items));
}

static void load_model(recognizer *self) {
    /* A mutable buffer could change after it has been validated. */
    if (!mp_obj_is_type(self->file, &mp_type_bytes)) {
        mp_raise_TypeError(MP_ERROR_TEXT("model must be bytes"));
    }
    size_t size;
    const void *file = mp_obj_str_get_data(self->file, &size);
    if ((uintptr_t)file % 4 != 0) { /* Frozen bytes may have any alignment. */
        self->file = mp_obj_new_bytes(file, size);
        file = mp_obj_str_get_data(self->file, &size);
    }
    self->loaded = m_new_obj(sayso_binary_model);
    switch (sayso_load_model(self->loaded, file, size, &{{ name }}_trained_model)) {
    case SAYSO_OK:
        return;
    case SAYSO_WRONG_ENCODER:
        mp_raise_ValueError(MP_ERROR_TEXT("model needs another encoder"));
    case SAYSO_WRONG_FORMAT:
        mp_raise_ValueError(MP_ERROR_TEXT("model is for another version of the engine"));
    default:
        mp_raise_ValueError(MP_ERROR_TEXT("model is corrupt or not a binary model"));
    }
}

static mp_obj_t create_recognizer(const mp_obj_type_t *type, size_t n_args, size_t n_kw,
                                  const mp_obj_t *args) {
    enum { ARG_model, ARG_rate };
    static const mp_arg_t parameters[] = {
        {MP_QSTR_model, MP_ARG_OBJ, {.u_rom_obj = MP_ROM_NONE}},
        {MP_QSTR_rate, MP_ARG_KW_ONLY | MP_ARG_INT, {.u_int = 16000}},
    };
    mp_arg_val_t values[MP_ARRAY_SIZE(parameters)];
    mp_arg_parse_all_kw_array(n_args, n_kw, args, MP_ARRAY_SIZE(parameters), parameters, values);

    recognizer *self = mp_obj_malloc(recognizer, type);
    size_t work_words = {{ NAME }}_MODEL_WORK_WORDS;
    uint32_t model_rate = {{ NAME }}_MODEL_SAMPLE_RATE;
    self->model = &{{ name }}_trained_model;
    self->file = values[ARG_model].u_obj;
    if (self->file != mp_const_none) {
        load_model(self);
        self->model = &self->loaded->model;
        work_words = self->loaded->work_words;
        model_rate = self->loaded->sample_rate;
    }
    const uint32_t rate = (uint32_t)values[ARG_rate].u_int;
    if (!sayso_converter_init_to(&self->converter, rate, model_rate, SAYSO_MONO, 0)) {
        mp_raise_msg_varg(&mp_type_ValueError, MP_ERROR_TEXT("rate must be from %d to %d"),
                          (int)model_rate, SAYSO_MAX_RATE_HZ);
    }
    self->converts = rate != model_rate;
    self->work = m_new(int32_t, work_words);
    sayso_init(&self->engine, self->model, self->work, work_words, append_command, self);
    sayso_on_not_understood(&self->engine, append_command);
    return MP_OBJ_FROM_PTR(self);
}

/* Allocates nothing unless there is a command, so a quiet stream causes no garbage collection. */
static mp_obj_t push_samples(mp_obj_t self_in, mp_obj_t samples) {
    recognizer *self = MP_OBJ_TO_PTR(self_in);
    mp_buffer_info_t buffer;
    mp_get_buffer_raise(samples, &buffer, MP_BUFFER_READ);
    if (buffer.len % sizeof(int16_t) != 0) {
        mp_raise_ValueError(MP_ERROR_TEXT("samples must be 16 bits each"));
    }
    self->commands = mp_const_empty_tuple;
    int16_t block[BLOCK_SAMPLES];
    for (size_t offset = 0; offset < buffer.len; offset += sizeof block) {
        size_t count = MIN(buffer.len - offset, sizeof block) / sizeof *block;
        memcpy(block, (const uint8_t *)buffer.buf + offset, count * sizeof *block);
        if (self->converts) {
            count = sayso_convert_s16(&self->converter, block, count, block);
        }
        sayso_push_at_model_rate(&self->engine, block, count);
    }
    return self->commands;
}
static MP_DEFINE_CONST_FUN_OBJ_2(push_obj, push_samples);

static mp_obj_t finish_stream(mp_obj_t self_in) {
    recognizer *self = MP_OBJ_TO_PTR(self_in);
    self->commands = mp_const_empty_tuple;
    sayso_finish(&self->engine);
    sayso_reset(&self->engine);
    return self->commands;
}
static MP_DEFINE_CONST_FUN_OBJ_1(finish_obj, finish_stream);

static mp_obj_t set_sensitivity(mp_obj_t self_in, mp_obj_t value) {
    recognizer *self = MP_OBJ_TO_PTR(self_in);
    const mp_int_t sensitivity = mp_obj_get_int(value);
    if (sensitivity < 0 || sensitivity > 100) {
        mp_raise_ValueError(MP_ERROR_TEXT("sensitivity must be from 0 to 100"));
    }
    sayso_set_sensitivity(&self->engine, (unsigned)sensitivity);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_2(set_sensitivity_obj, set_sensitivity);

static mp_obj_t open_window(mp_obj_t self_in) {
    recognizer *self = MP_OBJ_TO_PTR(self_in);
    sayso_open_window(&self->engine);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(open_window_obj, open_window);

static const mp_rom_map_elem_t recognizer_table[] = {
    {MP_ROM_QSTR(MP_QSTR_push), MP_ROM_PTR(&push_obj)},
    {MP_ROM_QSTR(MP_QSTR_finish), MP_ROM_PTR(&finish_obj)},
    {MP_ROM_QSTR(MP_QSTR_set_sensitivity), MP_ROM_PTR(&set_sensitivity_obj)},
    {MP_ROM_QSTR(MP_QSTR_open_window), MP_ROM_PTR(&open_window_obj)},
};
static MP_DEFINE_CONST_DICT(recognizer_methods, recognizer_table);

MP_DEFINE_CONST_OBJ_TYPE(sayso_recognizer_type, MP_QSTR_Recognizer, MP_TYPE_FLAG_NONE, make_new,
                         create_recognizer, locals_dict, &recognizer_methods);

static const mp_rom_map_elem_t module_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_sayso)},
    {MP_ROM_QSTR(MP_QSTR_Recognizer), MP_ROM_PTR(&sayso_recognizer_type)},
};
static MP_DEFINE_CONST_DICT(module_globals, module_table);

const mp_obj_module_t sayso_module = {
    .base = {&mp_type_module},
    .globals = (mp_obj_dict_t *)&module_globals,
};

MP_REGISTER_MODULE(MP_QSTR_sayso, sayso_module);
