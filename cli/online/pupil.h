/* All that is done with a block of a stream: learning, predictions, progress and regret. */
#ifndef CLI_ONLINE_PUPIL_H
#define CLI_ONLINE_PUPIL_H

#include <stdio.h>

#include "command.h"
#include "online/spool.h"
#include "report.h"

typedef struct pupil {
    const arguments *given;
    sto_online *online;

    sto_stream_block block;
    int64_t position; /* of the stream, after the block */
    char **labels;    /* the text of class value v is at v + 1 */
    int64_t label_count;

    FILE *predictions;
    int write_failure; /* an errno value */

    sto_online_info noted; /* at the last line of progress */
    bool warned_of_order;

    spool *rows; /* null without --regret */
    sto_model *hindsight;
    json_t *horizons;
    json_t *history; /* the figures of each line of progress */
} pupil;

bool wants_regret(const arguments *given);

/* Predictions are added to their file if the stream does not start from its first row. */
pupil new_pupil(const arguments *given, sto_online *online, bool resumed);
void free_pupil(pupil *it);

/* Copies what the next lesson needs from the stream, which may then move on. */
void set_lesson(pupil *it, const sto_stream *stream, const sto_stream_block *block);
void take_lesson(void *context);

/* Like fail_with, but says what may have taken the memory. */
[[noreturn]] void fail_on_stream(int64_t features, const sto_error *error);

/* Notes the last figures, and returns them. Regret is left out unless the stream `ended` by itself. */
json_t *final_report(pupil *it, bool ended);

/* Progress is noted after rows 1, 2, 4, 8, … */
static inline int64_t next_milestone(int64_t position) {
    int64_t milestone = 1;
    while (milestone <= position) milestone *= 2;
    return milestone;
}

#endif
