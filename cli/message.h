/* Everything that goes to standard error. A failure ends the process, so callers need no error paths. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <stdlib.h>

#include "stochopt.h"

enum { EXIT_USAGE = 2, EXIT_SHORT_OF_TOL = 3 };

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

/* Each writes one line, in which control characters are escaped. --quiet hides notes and the status line. */
[[noreturn]] void fail(int exit_status, const char *format, ...) PRINTF_LIKE(2);
void warn(const char *format, ...) PRINTF_LIKE(1);
void note(const char *format, ...) PRINTF_LIKE(1);
void set_quiet(bool quiet);

/* On a terminal, a line that is overwritten by the next message. */
void show_status(const char *format, ...) PRINTF_LIKE(1);
void clear_status();

int exit_status_of(const sto_error *error);
[[noreturn]] void fail_with(const sto_error *error);

/* Whether the error is only word of another worker's, which that one can tell better. */
bool is_hearsay(const sto_error *error);

/* Ends a failure that began with claim_failure. */
[[noreturn]] void quit(int exit_status);

/* Declares the `error` that `call` passes, as in MUST(sto_model_load(path, &model, &error)). */
#define MUST(call)                                                                                                     \
    do {                                                                                                               \
        sto_error error;                                                                                               \
        if ((call) != STO_OK) fail_with(&error);                                                                       \
    } while (0)

static inline void require_memory(bool granted) {
    if (!granted) fail(EXIT_FAILURE, "out of memory");
}

/* These fail instead of returning null. The memory is zeroed. */
void *allocate(int64_t count, size_t size) __attribute__((returns_nonnull));
char *formatted(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Fails if standard output could not be written. */
void flush_output();

#endif
