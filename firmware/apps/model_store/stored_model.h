/* The board's model store, from which load_active_model() takes the model. */
#ifndef SAYSO_STORED_MODEL_H
#define SAYSO_STORED_MODEL_H

#include "model_store.h"

/* Call load_active_model() before these. */
model_store *get_model_store(void);
uint32_t get_max_model_bytes(void);

#endif
