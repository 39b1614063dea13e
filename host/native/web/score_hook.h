/* Included before every source of the WebAssembly build, to feed the page's score meters. */
#include <stdint.h>

void web_observe_score(unsigned keyword, int32_t score);
#define SAYSO_OBSERVE_SCORE web_observe_score
