#include "filter.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "codec.h"
#include "message.h"

enum { BUFFER = 1 << 17 };

struct filter {
    sto_source from;
    bool ended;  /* `from` has no more */
    bool chosen; /* the decoder is known, or known to be none */
    const char *name;
    const codec *decoder;
    void *state;
    decoded latest;
    int64_t line; /* that an encoding has reached */
    span raw, ready;
    char raw_bytes[BUFFER], ready_bytes[BUFFER];
};

int64_t read_failure(sto_error *error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    error->status = STO_ERROR_FILE;
    return -1;
}

static void choose(filter *stage, const char *name, const codec *decoder) {
    stage->chosen = true;
    stage->name = name;
    stage->decoder = decoder;
    stage->state = decoder->open(name);
}

filter *new_decompressor(sto_source from) {
    filter *stage = allocate(1, sizeof *stage);
    stage->from = from;
    stage->raw.at = stage->raw_bytes;
    stage->line = 1;
    return stage;
}

filter *new_converter(sto_source from, const char *encoding) {
    filter *stage = new_decompressor(from);
    choose(stage, encoding, &iconv_codec);
    return stage;
}

void free_filter(filter *stage) {
    if (stage && stage->decoder) stage->decoder->close(stage->state);
    free(stage);
}

static bool refill(filter *stage, sto_error *error) {
    span *raw = &stage->raw;
    raw->at = memmove(stage->raw_bytes, raw->at, raw->left);
    const int64_t got = stage->from.read(stage->from.user, raw->at + raw->left, (int64_t)(BUFFER - raw->left), error);
    if (got < 0) return false;
    raw->left += (size_t)got;
    stage->ended = got == 0;
    return true;
}

/* Waits for more bytes only while those so far could begin a magic number, so a pipe of short lines is not held up. */
static bool find_compression(filter *stage, sto_error *error) {
    const span *raw = &stage->raw;
    for (const compression *each = compressions; each->name && !stage->chosen; each++) {
        while (raw->left < each->magic_size && !stage->ended && memcmp(raw->at, each->magic, raw->left) == 0) {
            if (!refill(stage, error)) return false;
        }
        if (raw->left >= each->magic_size && memcmp(raw->at, each->magic, each->magic_size) == 0) {
            choose(stage, each->name, each->decoder);
        }
    }
    stage->chosen = true;
    return true;
}

static int64_t refuse(const filter *stage, sto_error *error) {
    if (stage->decoder == &iconv_codec) {
        return read_failure(error, "line %lld is not valid %s", (long long)stage->line, stage->name);
    }
    return read_failure(error, "the %s data is %s", stage->name,
                        stage->latest == DECODED_FAULT ? "damaged" : "cut short");
}

/* Returns whether any byte was taken or made. */
static bool decode(filter *stage) {
    if (stage->raw.left == 0 && stage->latest == DECODED_WHOLE) return false;
    const size_t offered = stage->raw.left;
    span out = {stage->ready_bytes, BUFFER};
    stage->latest = stage->decoder->step(stage->state, &stage->raw, &out, stage->ended);
    stage->ready = (span){stage->ready_bytes, BUFFER - out.left};
    if (stage->decoder == &iconv_codec) {
        for (size_t i = 0; i < stage->ready.left; i++) stage->line += stage->ready_bytes[i] == '\n';
    }
    return stage->ready.left > 0 || stage->raw.left < offered;
}

static int64_t hand_over(span *bytes, void *buffer, int64_t size) {
    const size_t count = bytes->left < (size_t)size ? bytes->left : (size_t)size;
    memcpy(buffer, bytes->at, count);
    *bytes = (span){bytes->at + count, bytes->left - count};
    return (int64_t)count;
}

static int64_t read_decoded(filter *stage, void *buffer, int64_t size, sto_error *error) {
    while (stage->ready.left == 0) {
        const bool moved = decode(stage);
        if (stage->latest == DECODED_FAULT) return refuse(stage, error);
        if (moved) continue;
        if (stage->ended) return stage->latest == DECODED_WHOLE ? 0 : refuse(stage, error);
        if (!refill(stage, error)) return -1;
    }
    return hand_over(&stage->ready, buffer, size);
}

int64_t read_filter(void *user, void *buffer, int64_t size, sto_error *error) {
    filter *stage = user;
    if (!stage->chosen && !find_compression(stage, error)) return -1;
    if (stage->decoder) return read_decoded(stage, buffer, size, error);
    if (stage->raw.left > 0) return hand_over(&stage->raw, buffer, size);
    return stage->ended ? 0 : stage->from.read(stage->from.user, buffer, size, error);
}
