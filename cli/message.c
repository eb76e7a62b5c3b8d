#include "message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "team.h"
#include "text.h"

enum { LONGEST_MESSAGE = 4096 };

static bool is_quiet, status_showing;

void set_quiet(bool quiet) { is_quiet = quiet; }

void clear_status() {
    if (status_showing) fputs("\r\033[K", stderr);
    status_showing = false;
}

static void write_line(const char *prefix, const char *format, va_list values) {
    char line[LONGEST_MESSAGE];
    vsnprintf(line, sizeof line, format, values);
    clear_status();
    fflush(stdout);
    fputs(prefix, stderr);
    put_plain(line, stderr);
    fputc('\n', stderr);
    fflush(stderr);
}

void quit(int exit_status) {
    leave_team(exit_status);
    _exit(exit_status);
}

void fail(int exit_status, const char *format, ...) {
    claim_failure(FAILED, exit_status);
    va_list values;
    va_start(values, format);
    write_line("stochopt: ", format, values);
    va_end(values);
    quit(exit_status);
}

void warn(const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (leads()) write_line("stochopt: warning: ", format, values);
    va_end(values);
}

void note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (!is_quiet) write_line("", format, values);
    va_end(values);
}

void show_status(const char *format, ...) {
    struct winsize window;
    if (is_quiet || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
    char line[LONGEST_MESSAGE];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    /* A line that wrapped could not be overwritten. */
    fprintf(stderr, "\r%.*s\033[K", window.ws_col > 0 ? window.ws_col - 1 : LONGEST_MESSAGE, line);
    status_showing = true;
}

int exit_status_of(const sto_error *error) { return error->status == STO_ERROR_SETTING ? EXIT_USAGE : EXIT_FAILURE; }

bool is_hearsay(const sto_error *error) { return error->row < 0 && error->cause > 0; }

void fail_with(const sto_error *error) {
    claim_failure(is_hearsay(error) ? FAILED_ELSEWHERE : FAILED, exit_status_of(error));
    fail(exit_status_of(error), "%s", error->message);
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    require_memory(memory);
    return memory;
}

char *formatted(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    const int length = vasprintf(&text, format, values);
    va_end(values);
    require_memory(length >= 0);
    return text;
}

void flush_output() {
    if (fflush(stdout) != 0 || ferror(stdout)) fail(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
}
