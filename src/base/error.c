#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void sto_error_set(sto_error *error, sto_status status, const char *format, ...) {
    if (!error) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    /* Messages quote the user's text, and must stay one line that is safe on a terminal. */
    for (char *c = error->message; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f') *c = '?';
    }
}

const char *sto_version(void) { return STO_VERSION; }

const char *sto_stop_name(sto_stop stop) {
    static const char *const names[] = {"converged",   "converged_estimate", "precision_floor",
                                        "epoch_limit", "cancelled",          "no_finite_optimum"};
    return (size_t)stop < sizeof names / sizeof *names ? names[stop] : "unknown";
}
