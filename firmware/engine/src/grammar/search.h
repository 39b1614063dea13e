/* The sentence search, as a stage that follows the keyword detector. */
#ifndef SAYSO_SEARCH_H
#define SAYSO_SEARCH_H

#include "../encoder/encoder.h"

struct sayso_search {
    /* Call at every hop. `embedding` is NULL unless the hop completed a step. If `has_keyword`,
     * I/O match is the detector's keyword. Returns true if `match` is a command to report. */
    bool (*poll)(sayso_engine *engine, const sayso_embedding *embedding, bool has_keyword,
                 sayso_result *match);
};

#endif
