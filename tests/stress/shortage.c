#include "stress/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum { FILES_WATCHED = 64 };

static atomic_long countdown, held;

void refuse_request(long number) { countdown = number; }

bool was_refused() { return countdown <= 0; }

long resources_held() {
    long files = 0;
    for (int file = 0; file < FILES_WATCHED; file++) files += fcntl(file, F_GETFD) >= 0;
    return held + files;
}

static bool granted() {
    if (--countdown != 0) return true;
    errno = ENOMEM;
    return false;
}

static void *counted(void *block) {
    held += block != nullptr;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void *__real_malloc(size_t), *__wrap_malloc(size_t size);
void *__real_calloc(size_t, size_t), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *, size_t), *__wrap_realloc(void *block, size_t size);
int __real_posix_memalign(void **, size_t, size_t), __wrap_posix_memalign(void **block, size_t alignment, size_t size);
char *__real_strdup(const char *), *__wrap_strdup(const char *text);
void __real_free(void *), __wrap_free(void *block);
typeof(mmap) __real_mmap, __wrap_mmap;
typeof(munmap) __real_munmap, __wrap_munmap;
void *__real_mremap(void *, size_t, size_t, int, ...),
    *__wrap_mremap(void *old, size_t old_size, size_t size, int flags);
FILE *__real_fopen(const char *, const char *), *__wrap_fopen(const char *path, const char *mode);
FILE *__real_fdopen(int, const char *), *__wrap_fdopen(int file, const char *mode);
typeof(pthread_create) __real_pthread_create, __wrap_pthread_create;

void *__wrap_malloc(size_t size) { return granted() ? counted(__real_malloc(size)) : nullptr; }

void *__wrap_calloc(size_t count, size_t size) { return granted() ? counted(__real_calloc(count, size)) : nullptr; }

void *__wrap_realloc(void *block, size_t size) {
    if (!granted()) return nullptr;
    return block ? __real_realloc(block, size) : counted(__real_realloc(nullptr, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    const int failure = granted() ? __real_posix_memalign(block, alignment, size) : ENOMEM;
    held += !failure;
    return failure;
}

char *__wrap_strdup(const char *text) { return granted() ? counted(__real_strdup(text)) : nullptr; }

void __wrap_free(void *block) {
    held -= block != nullptr;
    __real_free(block);
}

void *__wrap_mmap(void *place, size_t size, int protection, int flags, int file, off_t offset) {
    void *mapping = granted() ? __real_mmap(place, size, protection, flags, file, offset) : MAP_FAILED;
    if (mapping != MAP_FAILED) held += (long)size;
    return mapping;
}

void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags) {
    void *mapping = granted() ? __real_mremap(old, old_size, size, flags) : MAP_FAILED;
    if (mapping != MAP_FAILED) held += (long)size - (long)old_size;
    return mapping;
}

int __wrap_munmap(void *mapping, size_t size) {
    held -= (long)size;
    return __real_munmap(mapping, size);
}

FILE *__wrap_fopen(const char *path, const char *mode) { return granted() ? __real_fopen(path, mode) : nullptr; }

FILE *__wrap_fdopen(int file, const char *mode) { return granted() ? __real_fdopen(file, mode) : nullptr; }

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    return granted() ? __real_pthread_create(thread, attributes, start, argument) : EAGAIN;
}
/* NOLINTEND(bugprone-reserved-identifier) */
