#include "output.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input.h"
#include "message.h"

/* `path` may be null. */
static bool leads_to(const char *path, const struct stat *target) {
    struct stat source;
    if (!path || (is_standard_input(path) ? fstat(STDIN_FILENO, &source) : stat(path, &source)) != 0) return false;
    return S_ISREG(source.st_mode) && source.st_dev == target->st_dev && source.st_ino == target->st_ino;
}

static bool is_data(const struct stat *target, const arguments *given) {
    bool found = leads_to(given->valid, target);
    for (int i = 0; i < given->data_count; i++) found |= leads_to(given->data[i], target);
    return found;
}

void check_standard_output(const arguments *given) {
    struct stat target;
    if (fstat(STDOUT_FILENO, &target) != 0) return;
    if (is_data(&target, given) || leads_to(given->model, &target) || leads_to(given->init, &target))
        fail(EXIT_USAGE, "standard output goes to a file that is being read");
}

/* A file is replaced by renaming another, so its folder must be writable too. Returns 0 or an errno value. */
static int why_unwritable(const char *path) {
    struct stat target;
    const bool exists = stat(path, &target) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return errno;
    if (exists && !S_ISREG(target.st_mode)) return S_ISDIR(target.st_mode) ? EISDIR : 0;
    if (!*path || path[strlen(path) - 1] == '/') return ENOENT;
    char *resolved = exists ? realpath(path, nullptr) : strdup(path);
    const int failure = resolved && access(dirname(resolved), W_OK | X_OK) == 0 ? 0 : errno;
    free(resolved);
    return failure;
}

static void check_path(const char *option, const char *output, const arguments *given) {
    if (is_standard_input(output)) fail(EXIT_USAGE, "%s needs the name of a file, not -", option);
    struct stat target;
    if (stat(output, &target) == 0 && is_data(&target, given))
        fail(EXIT_USAGE, "%s %s would overwrite the data that is being read", option, output);
    const int failure = why_unwritable(output);
    if (failure) fail(EXIT_FAILURE, "cannot write %s: %s", output, strerror(failure));
}

void check_output(const arguments *given) { check_path("-o", given->output, given); }

/* Returns the name within the folder, or null if there is no such folder. */
static const char *find_folder(const char *path, struct stat *folder) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *dot = formatted("%.*s.", (int)(name - path), path);
    const bool found = stat(dot, folder) == 0;
    free(dot);
    return found ? name : nullptr;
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

/* A model that was cut short does not replace a finished one, unless the user asked for checkpoints there. */
char *model_path(const arguments *given, bool cut_short) {
    struct stat earlier;
    const bool spared =
        !given->checkpoint_every && !given->resume && stat(given->output, &earlier) == 0 && S_ISREG(earlier.st_mode);
    return formatted(cut_short && spared ? "%s.partial" : "%s", given->output);
}

FILE *create_file(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
    return file;
}

void finish_file(FILE *file, const char *path) {
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed) fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
}
