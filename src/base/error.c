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
    error->row = -1;
    error->cause = 0;
    /* Messages quote the user's text, and must stay one line that is safe on a terminal. */
    for (char *c = error->message; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f') *c = '?';
    }
}

void sto_error_set_row(sto_error *error, int64_t row) {
    if (!error) return;
    const sto_error cause = *error;
    sto_error_set(error, cause.status, "row %lld: %s", (long long)row, cause.message);
    error->row = row;
    error->cause = snprintf(nullptr, 0, "row %lld: ", (long long)row);
}

const char *sto_version() { return STO_VERSION; }

const char *sto_stop_name(sto_stop stop) {
    static const char *const names[] = {"converged",   "converged_estimate", "precision_floor",
                                        "epoch_limit", "cancelled",          "no_finite_optimum"};
    return (size_t)stop < sizeof names / sizeof *names ? names[stop] : "unknown";
}
