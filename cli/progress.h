/* The progress line, checkpoints and Ctrl-C. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "stochopt.h"

typedef struct watcher {
    const char *stage;     /* starts the line */
    const sto_data *valid; /* scored after each epoch that has a model; or null */
    int64_t threads;
    const sto_dataset *dataset;             /* whose preparation a checkpoint holds */
    const char *checkpoint;                 /* its path */
    int64_t checkpoint_every, epochs_ended; /* 0 for no checkpoints */
    double drawn;                           /* when the line was last drawn */
} watcher;

/* The first Ctrl-C or SIGTERM calls `handler`, and the second ends the process. */
void catch_stop_signals(void (*handler)(int));

/* From now on the first Ctrl-C or SIGTERM cancels a fit with these settings. */
void watch_fits(sto_settings *settings, watcher *watching);

/* Ends the process as that signal would have, if one came. */
void stop_if_interrupted();

#endif
