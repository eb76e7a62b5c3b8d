/* The files of --trace and --plot. Both are made from rows: a JSON array of objects that have the same keys. */
#ifndef CLI_PLOT_FILES_H
#define CLI_PLOT_FILES_H

#include "command.h"
#include "report.h"

/* Before any work: refuses a path that is wrong, and --plot without gnuplot. */
void check_plot_options(const arguments *given);

/* CSV with a header, unless `path` is null. A null is an empty cell. */
void write_trace(const char *path, json_t *rows);

#endif
