#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "filter.h"
#include "message.h"

typedef struct input {
    const char *path, *encoding;
    int file;
    bool finished;
    filter *decompressor, *converter;
} input;

bool is_standard_input(const char *path) { return strcmp(path, "-") == 0; }

/* Closing the pipe's far end wakes a source that is waiting, whichever thread does it. */
static int alarm_pipe[2] = {-1, -1};
static atomic_bool stopped;

void allow_stop_reading() {
    if (pipe(alarm_pipe) != 0) fail(EXIT_FAILURE, "cannot make a pipe: %s", strerror(errno));
}

void stop_reading() {
    if (!atomic_exchange(&stopped, true)) close(alarm_pipe[1]);
}

bool reading_stopped() { return stopped; }

static void await_input(int file) {
    struct pollfd either[] = {{.fd = file, .events = POLLIN}, {.fd = alarm_pipe[0], .events = POLLIN}};
    while (alarm_pipe[0] >= 0 && poll(either, 2, -1) < 0 && errno == EINTR) continue;
}

static int64_t read_file(void *user, void *buffer, int64_t size, sto_error *error) {
    const input *in = user;
    await_input(in->file);
    if (stopped) return read_failure(error, "the reading was stopped");
    ssize_t got;
    do {
        got = read(in->file, buffer, (size_t)size);
    } while (got < 0 && errno == EINTR);
    return got < 0 ? read_failure(error, "%s", strerror(errno)) : got;
}

static bool start(input *in) {
    in->file = is_standard_input(in->path) ? dup(STDIN_FILENO) : open(in->path, O_RDONLY);
    if (in->file < 0) return false;
    in->decompressor = new_decompressor((sto_source){.read = read_file, .user = in});
    const sto_source bytes = {.read = read_filter, .user = in->decompressor};
    in->converter = in->encoding ? new_converter(bytes, in->encoding) : nullptr;
    return true;
}

static void finish(input *in) {
    if (in->decompressor) close(in->file);
    free_filter(in->converter);
    free_filter(in->decompressor);
    *in = (input){.finished = true};
}

static int64_t read_input(void *user, void *buffer, int64_t size, sto_error *error) {
    input *in = user;
    if (in->finished) return 0;
    if (!in->decompressor && !start(in)) return read_failure(error, "%s", strerror(errno));
    const int64_t got = read_filter(in->converter ? in->converter : in->decompressor, buffer, size, error);
    if (got == 0) finish(in);
    return got;
}

sto_source *open_sources(const char *const *paths, int count, const char *encoding) {
    sto_source *sources = allocate(count, sizeof *sources);
    for (int i = 0; i < count; i++) {
        const bool piped = is_standard_input(paths[i]);
        if (!piped && access(paths[i], R_OK) != 0) fail(EXIT_FAILURE, "%s: %s", paths[i], strerror(errno));
        input *in = allocate(1, sizeof *in);
        *in = (input){.path = paths[i], .encoding = encoding};
        sources[i] = (sto_source){piped ? "standard input" : paths[i], read_input, in};
    }
    return sources;
}

void close_sources(sto_source *sources, int count) {
    for (int i = 0; i < count; i++) {
        finish(sources[i].user);
        free(sources[i].user);
    }
    free(sources);
}
