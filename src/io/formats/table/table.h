/* Tables: how a file lays its cells out, and which of the schema's columns each one is. */
#ifndef STO_IO_FORMATS_TABLE_TABLE_H
#define STO_IO_FORMATS_TABLE_TABLE_H

#include "io/formats/encoder.h"
#include "io/formats/formats.h"

/* The header is looked for among this many records. */
enum { STO_TITLE_RECORDS = 30 };

typedef struct sto_binding {
    int32_t column; /* -1 if the cell is not read */
    int32_t kept;   /* its place among the kept cells, or -1 */
    sto_style style;
    int32_t plain_feature; /* if the cell is nothing but a number, its feature; otherwise -1 */
} sto_binding;

/* One file's. Starts zeroed. */
typedef struct sto_layout {
    char separator;
    int32_t cells, kept;
    bool trailing_separator; /* the last cell has no name, and must be empty */
    sto_binding *binding;
    sto_names names;
    const char **kept_names;
    sto_buffer header; /* its text, which comes again where files were joined */
} sto_layout;

/* Both find the layout, and where the rows begin. The first also fills in an empty schema. */
sto_status sto_table_learn(const sto_sample *sample, sto_schema *schema, sto_layout *layout, const char **body,
                           sto_error *error);
sto_status sto_table_match(const sto_sample *sample, const sto_plan *plan, sto_layout *layout, const char **body,
                           sto_error *error);

/* Marks the columns that a list, which may be null, names as kept. */
sto_status sto_table_keep(const char *keep, sto_layout *layout, sto_error *error);
void sto_layout_free(sto_layout *layout);

/* Encodes named cells, as sto_encode does a record. */
sto_status sto_encode_fields(sto_encoder *encoder, const sto_field *fields, int64_t count);

/* ---- Within this folder ---- */

typedef struct sto_shape {
    char separator;
    sto_text header; /* begins at null if there is none */
    sto_text body;
    int32_t cells;  /* in each row */
    bool row_names; /* the first column has no cell in the header, as R writes it */
} sto_shape;

/* `schema` is null if there is none yet. */
sto_status sto_find_shape(const sto_sample *sample, const sto_schema *schema, sto_shape *shape, sto_error *error);

int64_t sto_count_cells(sto_text record, char separator);

/* Whether a record with no header could be a row of the schema's table, with or without its labels. */
static inline bool sto_fits_by_position(const sto_schema *schema, int64_t cells) {
    return cells == schema->columns || cells == schema->columns - schema->targets;
}

/* What the first rows hold in one column. */
typedef struct sto_evidence {
    int64_t present, numbers, fractions, dates, words;
    int64_t distinct, distinct_numbers;       /* only for a survey of types */
    int64_t decimal_votes[3], order_votes[3]; /* by sto_decimal and sto_date_order; "unknown" is 1.234 */
    bool settled;
} sto_evidence;

/* Fills one sto_evidence per cell. With no `types`, it gathers only what styles need. Returns false if memory is
 * short. */
bool sto_survey(const sto_shape *shape, bool types, sto_evidence *evidence);

/* Sets the style of each binding. A `schema` that has been learned breaks ties. */
sto_status sto_choose_styles(const sto_evidence *evidence, const sto_settings *settings, const sto_schema *schema,
                             bool learned, sto_layout *layout, sto_error *error);

/* Gives each of the schema's columns its role. */
sto_status sto_choose_roles(const sto_sample *sample, const sto_evidence *evidence, sto_schema *schema,
                            sto_error *error);

/* Takes the first item off a list of names, positions from 1 and ranges, and gives its columns. */
typedef struct sto_column_range {
    int32_t first, last;
} sto_column_range;

sto_status sto_take_columns(sto_text *list, const sto_names *names, const char *option, sto_column_range *columns,
                            sto_error *error);

/* Writes the first few names, for a message. */
void sto_list_names(const sto_names *names, char *buffer, size_t size);

/* The name of a column that the file does not name. */
sto_text sto_default_name(int32_t column, char buffer[24]);

#endif
