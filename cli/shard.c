#include "shard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec.h"
#include "filter.h"
#include "input.h"
#include "message.h"
#include "team.h"

/* From its start a file is read as any other is. Only plain text can be read from the middle. */
typedef struct shared_file {
    const char *path, *encoding;
    sto_source *from_start;
    int64_t offset;
} shared_file;

static int64_t read_at(const char *path, void *buffer, int64_t size, int64_t offset) {
    const int file = open(path, O_RDONLY);
    if (file < 0) return -1;
    const int64_t got = pread(file, buffer, (size_t)size, offset);
    const int cause = errno;
    close(file);
    errno = cause;
    return got;
}

static void seek_file(void *user, int64_t offset) {
    shared_file *file = user;
    if (file->from_start) close_sources(file->from_start, 1);
    file->from_start = nullptr;
    file->offset = offset;
}

static int64_t read_file(void *user, void *buffer, int64_t size, sto_error *error) {
    shared_file *file = user;
    if (file->offset == 0 && !file->from_start) file->from_start = open_sources(&file->path, 1, file->encoding);
    if (file->from_start) return file->from_start->read(file->from_start->user, buffer, size, error);
    const int64_t got = read_at(file->path, buffer, size, file->offset);
    if (got < 0) return read_failure(error, "%s", strerror(errno));
    file->offset += got;
    return got;
}

static bool is_compressed(const char *path) {
    char head[16];
    const int64_t got = read_at(path, head, sizeof head, 0);
    if (got < 0) fail(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    for (const compression *each = compressions; each->name; each++) {
        if ((size_t)got >= each->magic_size && memcmp(head, each->magic, each->magic_size) == 0) return true;
    }
    return false;
}

static sto_shared_source share(shared_file *file) {
    struct stat about = {};
    if (strcmp(file->path, "-") != 0 && stat(file->path, &about) != 0)
        fail(EXIT_FAILURE, "%s: %s", file->path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        fail(EXIT_USAGE, "several workers need files that each can open, unlike '%s'", file->path);
    const bool divisible = !is_compressed(file->path) && !file->encoding;
    return (sto_shared_source){{file->path, read_file, file}, about.st_size, divisible, seek_file};
}

sto_status read_shard(const char *const *paths, int count, const char *encoding, const sto_settings *settings,
                      const sto_model *model, sto_dataset **dataset, sto_error *error) {
    shared_file *files = allocate(count, sizeof *files);
    sto_shared_source *sources = allocate(count, sizeof *sources);
    int64_t whole = 0;
    for (int i = 0; i < count; i++) {
        files[i] = (shared_file){.path = paths[i], .encoding = encoding};
        sources[i] = share(&files[i]);
        whole += !sources[i].divisible;
    }
    check_on_team();
    if (whole == count && count < team()->team.size)
        warn("a compressed or re-encoded file goes whole to one worker, so only %d will have rows", count);
    const sto_status status = sto_dataset_read_shard(sources, count, settings, model, dataset, error);
    for (int i = 0; i < count; i++) seek_file(&files[i], 0);
    free(sources);
    free(files);
    return status;
}
