#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "filter.h"
#include "message.h"

typedef struct input {
    const char *path, *encoding;
    int file;
    bool finished;
    filter *decompressor, *converter;
} input;

static bool is_standard_input(const char *path) { return strcmp(path, "-") == 0; }

/* Closing the pipe's far end wakes a source that is waiting, whichever thread does it. */
static int alarm_pipe[2] = {-1, -1};
static atomic_bool stopped;

void allow_stop_reading(void) {
    if (pipe(alarm_pipe) != 0) fail(EXIT_FAILURE, "cannot make a pipe: %s", strerror(errno));
}

void stop_reading(void) {
    if (!atomic_exchange(&stopped, true)) close(alarm_pipe[1]);
}

bool reading_stopped(void) { return stopped; }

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
    in->converter = in->encoding ? new_converter(bytes, in->encoding) : NULL;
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

static void refuse_if_same(const char *option, const char *output, const struct stat *target, const char *path) {
    struct stat source;
    if ((is_standard_input(path) ? fstat(STDIN_FILENO, &source) : stat(path, &source)) != 0) return;
    if (source.st_dev != target->st_dev || source.st_ino != target->st_ino) return;
    fail(EXIT_USAGE, "%s %s would overwrite the data that is being read", option, output);
}

/* A file is replaced by renaming another, so its folder must be writable too. Returns 0 or an errno value. */
static int why_unwritable(const char *path) {
    struct stat target;
    const bool exists = stat(path, &target) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return errno;
    if (exists && !S_ISREG(target.st_mode)) return S_ISDIR(target.st_mode) ? EISDIR : 0;
    if (!*path || path[strlen(path) - 1] == '/') return ENOENT;
    char *resolved = exists ? realpath(path, NULL) : strdup(path);
    const int failure = resolved && access(dirname(resolved), W_OK | X_OK) == 0 ? 0 : errno;
    free(resolved);
    return failure;
}

static void check_path(const char *option, const char *output, const arguments *given) {
    if (is_standard_input(output)) fail(EXIT_USAGE, "%s needs the name of a file, not -", option);
    struct stat target;
    if (stat(output, &target) == 0 && S_ISREG(target.st_mode)) {
        for (int i = 0; i < given->data_count; i++) refuse_if_same(option, output, &target, given->data[i]);
        if (given->valid) refuse_if_same(option, output, &target, given->valid);
    }
    const int failure = why_unwritable(output);
    if (failure) fail(EXIT_FAILURE, "cannot write %s: %s", output, strerror(failure));
}

void check_output(const arguments *given) { check_path("-o", given->output, given); }

/* Returns the name within the folder, or NULL if there is no such folder. */
static const char *find_folder(const char *path, struct stat *folder) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *dot = formatted("%.*s.", (int)(name - path), path);
    const bool found = stat(dot, folder) == 0;
    free(dot);
    return found ? name : NULL;
}

static bool is_same_place(const char *one, const char *other) {
    struct stat a, b;
    const char *first = find_folder(one, &a), *second = find_folder(other, &b);
    return first && second && strcmp(first, second) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    if (stat(one, &a) != 0 || stat(other, &b) != 0) return is_same_place(one, other);
    return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void check_extra_output(const char *option, const char *path, const arguments *given, const char *const *others,
                        size_t count) {
    check_path(option, path, given);
    for (size_t i = 0; i < count; i++) {
        if (others[i] && is_same_file(path, others[i]))
            fail(EXIT_USAGE, "%s %s would overwrite another of this command's files", option, path);
    }
}
