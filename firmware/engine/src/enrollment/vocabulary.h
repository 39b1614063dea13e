/* Changes to the set of enrolled keywords. Most of the functions are public, in sayso_teach.h. */
#ifndef SAYSO_VOCABULARY_H
#define SAYSO_VOCABULARY_H

#include "sayso_teach.h"

/* Call it after any change: it updates the per-keyword parameters and clears all pending matches.
 */
void sayso_commit_vocabulary(sayso_teacher *teacher);

/* Removes each keyword all of whose templates the model already has, so that none has two IDs. */
void sayso_remove_merged_keywords(sayso_teacher *teacher);

#endif
