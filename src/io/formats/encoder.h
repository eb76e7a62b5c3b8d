/* Turns one record at a time into the entries of a sparse row. */
#ifndef STO_IO_FORMATS_ENCODER_H
#define STO_IO_FORMATS_ENCODER_H

#include "base/error.h"
#include "io/schema/schema.h"
#include "io/text/records.h"

/* A stream gives a feature to every index up to its largest, so a stray one would swell each model that it saves. */
enum { STO_HUGE_INDEX = 1 << 26 };

/* What all the encoders of one source share, and only read. */
typedef struct sto_plan {
    const sto_schema *schema;
    const sto_model_info *model; /* null while the schema is being learned */
    bool labelled;
    bool streaming;       /* every input row is delivered as it comes, with NaN for a missing label */
    bool means_known;     /* or else a missing number is NaN */
    bool unsorted;        /* rows are left in the order of their records, repeats and all */
    int32_t earlier_keys; /* how many the schema had before this source */
    int32_t first_index;
    bool refuses_index_0; /* or else it is learned, or counted as unseen */
    bool doubts_huge_index;
    const struct sto_layout *layout;
} sto_plan;

typedef struct sto_encoder {
    const sto_plan *plan;
    sto_error *error;

    /* The entries of earlier rows, then of this one. The arrays may start as the owner's, and move to the buffers. */
    int32_t *indices;
    double *values;
    int64_t row_start, entries, capacity;
    sto_buffer index_buffer, value_buffer;

    /* What the schema lacks, numbered on from its own. The schema can thus stay unchanged while threads read it. */
    sto_dictionary new_keys, new_labels;
    int32_t lowest, highest; /* LIBSVM features */
    int64_t unseen;

    /* The rest of this record. */
    double *y;
    int64_t labels; /* how many of y it gave */
    double weight, offset;
    sto_cell *kept; /* null if they are not wanted */
} sto_encoder;

#define STO_BAD_ROW(encoder, ...) STO_FAIL((encoder)->error, STO_ERROR_DATA, __VA_ARGS__)

/* Encodes a record in the schema's format as a row with rising indices and no repeats. A missing number is NaN while
 * its mean is not yet known. */
sto_status sto_encode(sto_encoder *encoder, sto_text record);
void sto_encoder_free(sto_encoder *encoder);

/* Sorts a row by index. Each value takes `width` bytes: 0, 4 or 8. */
void sto_sort_entries(int32_t *indices, void *values, int width, int64_t count);

/* ---- For the formats ---- */

sto_status sto_encode_libsvm(sto_encoder *encoder, sto_text record);
sto_status sto_encode_table(sto_encoder *encoder, sto_text record);
sto_status sto_encode_vw(sto_encoder *encoder, sto_text record);

/* Runs between a record's first and last entries. */
void sto_begin_row(sto_encoder *encoder);
sto_status sto_end_row(sto_encoder *encoder);

sto_status sto_encoder_grow(sto_encoder *encoder);

static inline sto_status sto_emit(sto_encoder *encoder, int32_t feature, double value) {
    if (encoder->entries == encoder->capacity) STO_TRY(sto_encoder_grow(encoder));
    encoder->indices[encoder->entries] = feature;
    encoder->values[encoder->entries] = value;
    encoder->entries += value != 0;
    return STO_OK;
}

/* Emits a key's own feature, which is learned, or counted as unseen, if there is none. */
sto_status sto_emit_exact(sto_encoder *encoder, sto_key key, double value);

static inline sto_status sto_emit_key(sto_encoder *encoder, sto_key key, double value) {
    const int32_t slots = encoder->plan->schema->hashed_slots;
    if (slots == 0) return sto_emit_exact(encoder, key, value);
    return sto_emit(encoder, (int32_t)(sto_hash(key) & (uint32_t)(slots - 1)), value);
}

/* A cell or a namespace is a list of terms, each a name and a value. */
typedef sto_status (*sto_term_fn)(void *context, sto_text name, double value);
typedef sto_status (*sto_terms_fn)(sto_encoder *encoder, const void *source, sto_term_fn visit, void *context);

/* Emits the product of each term of `left` with each of `right`; if they are one source, each pair once. */
sto_status sto_emit_cross(sto_encoder *encoder, int32_t group, sto_terms_fn terms, const void *left, const void *right);

/* Reads all of `text` as a finite number, or fails with a message that calls it `what`. */
sto_status sto_read_number(sto_encoder *encoder, const char *what, sto_text text, double *value);

/* Takes a label that is written as LIBSVM and Vowpal Wabbit write them. */
sto_status sto_read_label(sto_encoder *encoder, sto_text text);
sto_status sto_set_text_label(sto_encoder *encoder, sto_text text);
sto_status sto_set_number_label(sto_encoder *encoder, int64_t target, sto_text text, double value);
sto_status sto_set_weight(sto_encoder *encoder, sto_text text, double weight);

#endif
