/* The preparation that turns raw records into rows. It is learned from the training data and kept with the model. */
#ifndef STO_IO_SCHEMA_SCHEMA_H
#define STO_IO_SCHEMA_SCHEMA_H

#include <stdatomic.h>

#include "io/schema/names.h"
#include "io/store/bytes.h"
#include "io/text/spelling.h"

enum { STO_MOST_COLUMNS = 1000000, STO_MOST_CROSSES = 64, STO_LONGEST_NAME = 2048 };

/* The values of both enums are stored in models. */
typedef enum sto_text_format { STO_FORMAT_LIBSVM, STO_FORMAT_TABLE, STO_FORMAT_VW, STO_FORMATS } sto_text_format;

const char *sto_format_name(sto_text_format format);

typedef enum sto_role {
    STO_ROLE_NUMBER,
    STO_ROLE_CATEGORY,
    STO_ROLE_TEXT,
    STO_ROLE_DATE,
    STO_ROLE_OFFSET,
    STO_ROLE_WEIGHT,
    STO_ROLE_LABEL,
    STO_ROLE_IGNORED,
    STO_ROLES
} sto_role;

static inline bool sto_gives_features(sto_role role) { return role <= STO_ROLE_DATE; }

/* Whether a record cannot be scored without the column. */
static inline bool sto_is_needed(sto_role role) { return role <= STO_ROLE_OFFSET; }

typedef struct sto_table_column {
    sto_role role;
    int32_t slot;    /* a number's feature, or a label's target */
    sto_style style; /* in the training file */
    double mean;     /* stands in for a missing number; NaN if none may be missing */
    bool crossed;
    const char *note; /* for sto_column_info; not stored */
} sto_table_column;

/* Two columns, or two entries of the schema's namespaces. */
typedef struct sto_cross {
    int32_t left, right;
} sto_cross;

/* Between the two halves of a crossed feature's key. */
enum { STO_CROSS_MARK = 0x1f };

typedef struct sto_schema {
    atomic_int owners;
    sto_text_format format;
    int64_t features, targets;

    /* The hashed slots come first, and then one feature per key. A key's group is its column, or the number of
     * columns plus its cross. LIBSVM has keys only where the indices were too scattered to be columns. */
    int32_t hashed_slots;
    sto_dictionary keys;
    int32_t first_index;      /* the LIBSVM index of feature 0 */
    bool first_index_assumed; /* the model was fitted to arrays */

    bool text_labels;
    bool literal_labels; /* NA and its like are classes too */
    sto_dictionary labels;

    char separator;
    bool header;
    sto_names names; /* of the columns, or of the crossed namespaces */
    int32_t columns, crosses;
    sto_table_column *column;
    sto_cross cross[STO_MOST_CROSSES];
} sto_schema;

/* The key of the feature that is 1 where a number is missing. */
static inline sto_key sto_missing_key(int32_t column) { return (sto_key){column, sto_text_of("missing")}; }

/* The key of a scattered LIBSVM index, which sorts as the index does. */
static inline sto_key sto_index_key(uint32_t index, uint32_t *storage) {
    *storage = __builtin_bswap32(index);
    return (sto_key){0, {(const char *)storage, (const char *)(storage + 1)}};
}

/* Returns null if memory is short. */
sto_schema *sto_schema_new();
sto_schema *sto_schema_retain(sto_schema *schema);
void sto_schema_release(sto_schema *schema);

/* Makes the model an owner too. */
void sto_schema_attach(sto_schema *schema, sto_model *model);

/* The model's schema. A model with none reads LIBSVM, by a schema that is written to `spare` and needs no release. */
const sto_schema *sto_schema_of(const sto_model *model, sto_schema *spare);

/* Points each number column at its feature. Returns false if one has none. */
bool sto_schema_link_numbers(sto_schema *schema);

enum { STO_LONGEST_CROSS = 2 * STO_LONGEST_NAME + 1 };

/* A table's crossed key, with each category spelled as it is in its own column's feature. Other keys come back as they
 * are. */
sto_key sto_respell_cross(const sto_schema *schema, sto_key key, char buffer[STO_LONGEST_CROSS]);

void sto_schema_pack(const sto_schema *schema, sto_packer *packer);

sto_status sto_schema_copy(const sto_schema *schema, sto_schema **copy, sto_error *error);

/* Checks the bytes against the model, and attaches them to it. */
sto_status sto_schema_unpack(sto_unpacker *unpacker, sto_model *model, sto_error *error);

#endif
