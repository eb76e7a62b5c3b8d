/* The files that the user names, as sources of UTF-8 text. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "command.h"

bool is_standard_input(const char *path);

/* Fails at once if a file cannot be read. Each is opened when its turn comes, so there may be thousands. */
sto_source *open_sources(const char *const *paths, int count, const char *encoding);
void close_sources(sto_source *sources, int count);

/* After the first, the second makes every source fail, even one that is waiting. A signal handler may call it. */
void allow_stop_reading();
void stop_reading();
bool reading_stopped();

#endif
