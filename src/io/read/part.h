/* One chunk of records, and the rows that a thread makes of it. */
#ifndef STO_IO_READ_PART_H
#define STO_IO_READ_PART_H

#include "io/formats/encoder.h"
#include "io/read/tally.h"

/* The bytes that each value needs to be stored exactly. */
enum { STO_ALL_ONES = 0, STO_FLOATS = sizeof(float), STO_DOUBLES = sizeof(double) };

typedef struct sto_part_options {
    bool skip_bad_rows;
    int32_t kept;
    const sto_tally *earlier_labels; /* for a last line with no line break, which must not bring a new class */
} sto_part_options;

/* Starts zeroed, and keeps its memory from one chunk to the next. */
typedef struct sto_part {
    sto_encoder encoder;
    int64_t rows;
    sto_buffer starts, lines;       /* int64_t; lines count from the chunk's first, which is 0 */
    sto_buffer y, weights, offsets; /* double */
    sto_buffer skipped;             /* bool */
    sto_buffer kept, kept_text;     /* const char *, and what they point at */
    sto_buffer record_y, record_kept;
    bool weighted, offset;
    int value_width;

    int64_t line_count, first_line;
    sto_read_counts counts;
    int64_t first_skipped_line;
    sto_error first_skipped;
    sto_status status; /* if not STO_OK, the rows stop at line_count */
    sto_error error;
} sto_part;

void sto_part_parse(sto_part *part, const sto_plan *plan, const sto_part_options *options, sto_text chunk);

/* Adds the part's new keys and labels to the schema, and renumbers its rows to match. `keys` and `labels` are how many
 * the schema had during the parse. Returns false if memory is short. */
bool sto_part_merge(sto_part *part, sto_schema *schema, int32_t keys, int32_t labels);

/* A key's number in `all`, or -1 if memory is short. Features come with their `plan`. */
int32_t sto_merge_key(sto_dictionary *all, sto_key key, const sto_plan *plan);
void sto_part_free(sto_part *part);

sto_status sto_refuse_encoding(const char *bad_byte, sto_error *error);
sto_status sto_refuse_open_end(sto_error *error);

#endif
