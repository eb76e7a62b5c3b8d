/* A source's bytes, as batches of whole records. */
#ifndef STO_IO_TEXT_INPUT_H
#define STO_IO_TEXT_INPUT_H

#include "io/text/buffer.h"
#include "io/text/text.h"

enum { STO_CHUNK_BYTES = 1 << 17, STO_MOST_CHUNKS = 256, STO_LONGEST_RECORD = 64 << 20 };

/* Chunks can be parsed apart. A batch lasts until the second sto_input_take after it. */
typedef struct sto_batch {
    int chunks; /* 0 at the end of the source */
    sto_text chunk[STO_MOST_CHUNKS];
    bool unterminated; /* it is one last record, which has no line break */
} sto_batch;

/* Starts zeroed. */
typedef struct sto_input {
    const sto_source *source;
    bool prompt; /* go on with what has arrived, instead of waiting for a full batch */
    bool ended, started;
    char line_break; /* '\n' or '\r', once one has been seen */
    sto_text unread; /* in buffers[current] */
    int64_t offset;  /* in the source, of the end of that */
    int64_t stop;    /* no record is taken that begins at this offset or later */
    sto_buffer buffers[2];
    int current;
} sto_input;

void sto_input_open(sto_input *input, const sto_source *source, bool prompt);

static inline int64_t sto_input_position(const sto_input *input) { return input->offset - sto_length(input->unread); }

/* Drops what is unread, because the source will go on from `offset`. */
void sto_input_moved_to(sto_input *input, int64_t offset);

/* Reads until `size` bytes are unread or the source ends; or, if prompt, just once. */
sto_status sto_input_fill(sto_input *input, int64_t size, sto_error *error);

/* The unread lines that are complete. */
sto_text sto_input_lines(const sto_input *input);

/* Takes about `size` bytes. STO_ERROR_LIMIT is about the next record, and the caller adds its line. */
sto_status sto_input_take(sto_input *input, int64_t size, char separator, sto_batch *batch, sto_error *error);
void sto_input_free(sto_input *input);

#endif
