#include "io/store/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum { RUN = 1 << 20 }; /* bytes */

/* Unless it is a descriptor, an int that is returned is 0 or an errno value. */

/* Lets the disk work on a finished run while the next is being copied, which shortens the final fsync. */
static void start_flushing([[maybe_unused]] int file, [[maybe_unused]] size_t end) {
#ifdef SYNC_FILE_RANGE_WRITE
    sync_file_range(file, (off_t)(end - RUN), RUN, SYNC_FILE_RANGE_WRITE);
#endif
}

/* Saves the file system from reserving each page as it is written. The writes report any lack of space. */
static void reserve([[maybe_unused]] int file, const sto_piece *pieces, int count) {
    [[maybe_unused]] size_t size = 0;
    for (int i = 0; i < count; i++) size += pieces[i].size;
#ifdef FALLOC_FL_KEEP_SIZE
    if (size > RUN) fallocate(file, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
#endif
}

static int write_all(int file, const char *bytes, size_t size, size_t *position) {
    while (size > 0) {
        const size_t most = RUN - *position % RUN;
        const ssize_t written = write(file, bytes, size < most ? size : most);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return errno;
        bytes += written;
        size -= (size_t)written;
        *position += (size_t)written;
        if ((size_t)written == most) start_flushing(file, *position);
    }
    return 0;
}

static int write_pieces(int file, const sto_piece *pieces, int count) {
    int failure = 0;
    size_t position = 0;
    for (int i = 0; i < count && !failure; i++) failure = write_all(file, pieces[i].bytes, pieces[i].size, &position);
    return failure;
}

static int close_after(int file, int failure) { return close(file) != 0 && !failure ? errno : failure; }

static int write_in_place(const char *path, const sto_piece *pieces, int count) {
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    return file < 0 ? errno : close_after(file, write_pieces(file, pieces, count));
}

/* Not mkstemp, whose files ignore the umask. */
static int create_temporary(const char *folder, char *name, size_t room, mode_t mode) {
    for (int attempt = 0;; attempt++) {
        snprintf(name, room, "%s.stochopt-%ld-%d.tmp", folder, (long)getpid(), attempt);
        const int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
}

/* Makes the new name outlast a power cut. The file is in place by now, so a failure here is not reported. */
static void sync_folder(const char *folder) {
    const int file = open(*folder ? folder : ".", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    fsync(file);
    close(file);
}

static int write_and_rename(const char *path, const struct stat *earlier, const sto_piece *pieces, int count) {
    char folder[PATH_MAX], temporary[PATH_MAX + 64];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    const int file = create_temporary(folder, temporary, sizeof temporary, earlier ? 0600 : 0666);
    if (file < 0) return errno;
    if (earlier) fchmod(file, earlier->st_mode & 0777);
    reserve(file, pieces, count);
    int failure = write_pieces(file, pieces, count);
    if (!failure && fsync(file) != 0) failure = errno;
    failure = close_after(file, failure);
    if (!failure && rename(temporary, path) != 0) failure = errno;
    if (failure) {
        unlink(temporary);
    } else {
        sync_folder(folder);
    }
    return failure;
}

static int replace(const char *path, const sto_piece *pieces, int count) {
    struct stat earlier;
    if (stat(path, &earlier) != 0) return errno == ENOENT ? write_and_rename(path, nullptr, pieces, count) : errno;
    if (!S_ISREG(earlier.st_mode)) return write_in_place(path, pieces, count);
    char target[PATH_MAX];
    if (access(path, W_OK) != 0 || !realpath(path, target)) return errno;
    return write_and_rename(target, &earlier, pieces, count);
}

sto_status sto_replace_file(const char *path, const sto_piece *pieces, int count, sto_error *error) {
    const int failure = replace(path, pieces, count);
    return failure ? STO_FAIL(error, STO_ERROR_FILE, "cannot write %s: %s", path, strerror(failure)) : STO_OK;
}
