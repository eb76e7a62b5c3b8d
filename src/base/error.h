/* Reporting failures to the caller. */
#ifndef STO_BASE_ERROR_H
#define STO_BASE_ERROR_H

#include "stochopt.h"

/* Fills `error`, which may be null. */
void sto_error_set(sto_error *error, sto_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
void sto_error_set_row(sto_error *error, int64_t row);

/* Macros, so that static analysis sees which status comes back. */
#define STO_FAIL(error, status, ...) (sto_error_set((error), (status), __VA_ARGS__), (status))
#define STO_FAIL_AT(error, row, ...)                                                                                   \
    (sto_error_set((error), STO_ERROR_DATA, __VA_ARGS__), sto_error_set_row((error), (row)), STO_ERROR_DATA)
#define STO_OUT_OF_MEMORY(error) STO_FAIL((error), STO_ERROR_MEMORY, "out of memory")
#define STO_CANCELLED(error) STO_FAIL((error), STO_ERROR_CANCELLED, "cancelled")

#define STO_TRY(call)                                                                                                  \
    do {                                                                                                               \
        const sto_status tried = (call);                                                                               \
        if (tried != STO_OK) return tried;                                                                             \
    } while (0)

#endif
