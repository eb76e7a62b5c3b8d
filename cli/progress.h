/* The progress line, and Ctrl-C. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "stochopt.h"

typedef struct watcher {
    const char *stage;     /* starts the line */
    const sto_data *valid; /* scored after each epoch that has a model; or NULL */
    int64_t threads;
    double drawn; /* when the line was last drawn */
} watcher;

/* From now on the first Ctrl-C cancels a fit with these settings, and the second ends the process. */
void watch_fits(sto_settings *settings, watcher *watching);

/* Ends the process as Ctrl-C would have, if it was pressed. */
void stop_if_interrupted(void);

#endif
