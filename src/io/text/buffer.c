#include "io/text/buffer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numeric.h"

enum { HUGE_PAGE = 2 << 20 };

static int64_t whole_pages(int64_t bytes) { return (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE; }

#ifdef MREMAP_MAYMOVE
static bool is_mapped(int64_t capacity) { return capacity >= HUGE_PAGE; }

/* Huge pages make the first touch several times cheaper, and a fit's random reads too. */
static void *remap(const sto_buffer *buffer, int64_t capacity) {
    const bool fresh = !is_mapped(buffer->capacity);
    void *data = fresh ? mmap(nullptr, (size_t)capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                       : mremap(buffer->data, (size_t)buffer->capacity, (size_t)capacity, MREMAP_MAYMOVE);
    if (data == MAP_FAILED) return nullptr;
    madvise(data, (size_t)capacity, MADV_HUGEPAGE);
    if (fresh && buffer->data) {
        memcpy(data, buffer->data, (size_t)buffer->capacity);
        free(buffer->data);
    }
    return data;
}
#else
static bool is_mapped(int64_t) { return false; }
static void *remap(const sto_buffer *buffer, int64_t capacity) { return realloc(buffer->data, (size_t)capacity); }
#endif

/* The disk's blocks are claimed now, since a full disk under a mapping would end the process. */
static void *remap_file(const sto_buffer *buffer, int64_t capacity) {
    const int file = fileno(buffer->file);
#ifdef __APPLE__
    if (ftruncate(file, capacity) != 0) return nullptr;
#else
    if (posix_fallocate(file, buffer->capacity, capacity - buffer->capacity) != 0) return nullptr;
#endif
    void *data = mmap(nullptr, (size_t)capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (data == MAP_FAILED) return nullptr;
    if (buffer->data) munmap(buffer->data, (size_t)buffer->capacity);
    return data;
}

bool sto_buffer_grow(sto_buffer *buffer, int64_t capacity) {
    capacity = sto_imax(capacity, buffer->capacity + buffer->capacity / 2 + 256);
    if (is_mapped(capacity)) capacity = whole_pages(capacity);
    void *data = buffer->file          ? remap_file(buffer, capacity)
                 : is_mapped(capacity) ? remap(buffer, capacity)
                                       : realloc(buffer->data, (size_t)capacity);
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void sto_buffer_free(sto_buffer *buffer) {
    if (buffer->file) fclose(buffer->file);
    if (buffer->file ? buffer->data != nullptr : is_mapped(buffer->capacity)) {
        munmap(buffer->data, (size_t)buffer->capacity);
    } else {
        free(buffer->data);
    }
    *buffer = (sto_buffer){};
}
