/* Memory that grows. A large buffer grows without being copied, and costs nothing until it is touched. */
#ifndef STO_IO_TEXT_BUFFER_H
#define STO_IO_TEXT_BUFFER_H

#include <stdio.h>
#include <string.h>

#include "stochopt.h"

/* Starts zeroed. */
typedef struct sto_buffer {
    void *data;
    int64_t size, capacity; /* in bytes */
    FILE *file; /* holds the bytes in place of memory, if set before the first growth; closed with the buffer */
} sto_buffer;

/* These return false if memory is short, and leave the buffer as it was. */
bool sto_buffer_grow(sto_buffer *buffer, int64_t capacity);

static inline bool sto_buffer_reserve(sto_buffer *buffer, int64_t capacity) {
    return (buffer->data && capacity <= buffer->capacity) || sto_buffer_grow(buffer, capacity);
}

static inline bool sto_buffer_resize(sto_buffer *buffer, int64_t size) {
    if (!sto_buffer_reserve(buffer, size)) return false;
    buffer->size = size;
    return true;
}

static inline bool sto_buffer_append(sto_buffer *buffer, const void *bytes, int64_t size) {
    if (!sto_buffer_resize(buffer, buffer->size + size)) return false;
    if (size > 0) memcpy((char *)buffer->data + buffer->size - size, bytes, (size_t)size);
    return true;
}

#define STO_PUSH(buffer, type, value) sto_buffer_append((buffer), &(type){value}, sizeof(type))
#define STO_ITEMS(buffer, type) ((type *)(buffer).data)
#define STO_COUNT(buffer, type) ((buffer).size / (int64_t)sizeof(type))

void sto_buffer_free(sto_buffer *buffer);

#endif
