/* Splitting text into records, and a table's record into cells. */
#ifndef STO_IO_TEXT_RECORDS_H
#define STO_IO_TEXT_RECORDS_H

#include "io/text/text.h"

/* A separator of ' ' means any run of blanks. Text that is not a table has STO_NO_SEPARATOR, and no quoting. */
enum { STO_NO_SEPARATOR = 0 };

/* The line break that ends the first record of `text`, or the end if there is none. Unless `whole`, more text may
 * follow, and so may the closing of a quote. */
const char *sto_record_end(sto_text text, char separator, bool whole);

/* Takes the first record off `rest`, which is whole. */
static inline sto_text sto_take_record(sto_text *rest, char separator) {
    const sto_text record = {rest->begin, sto_record_end(*rest, separator, true)};
    rest->begin = record.end + (record.end < rest->end);
    return record;
}

/* Whether a record has nothing but blanks and separators. */
bool sto_record_is_blank(sto_text record, char separator);

typedef struct sto_cell {
    sto_text text; /* without its quotes and the spaces round it */
    bool quoted;   /* and so each quote inside is doubled */
    bool broken;   /* its opening quote has no proper closing one */
} sto_cell;

typedef struct sto_cells {
    sto_text rest;
    char separator;
    bool ended;
} sto_cells;

static inline sto_cells sto_cells_of(sto_text record, char separator) {
    if (separator == ' ') record = sto_trim(record);
    return (sto_cells){.rest = record, .separator = separator};
}

/* Steps over the separator at `p`, or notes that the record ends there. */
static inline void sto_cells_pass(sto_cells *cells, const char *p) {
    cells->ended = p == cells->rest.end;
    cells->rest.begin = cells->separator == ' ' ? sto_skip_blanks(p, cells->rest.end) : p + !cells->ended;
}

sto_cell sto_take_any_cell(sto_cells *cells);

/* Neither a blank, nor a quote, nor beyond ASCII. */
static inline bool sto_is_plain(char c) { return c > '"' && c < 0x7f; }

/* Takes the next cell. There is one unless `ended`. */
static inline sto_cell sto_take_cell(sto_cells *cells) {
    if (sto_is_empty(cells->rest) || !sto_is_plain(*cells->rest.begin) || cells->separator == ' ')
        return sto_take_any_cell(cells);
    const sto_text text = {cells->rest.begin, sto_find(cells->rest, cells->separator)};
    if (!sto_is_empty(text) && !sto_is_plain(text.end[-1])) return sto_take_any_cell(cells);
    sto_cells_pass(cells, text.end);
    return (sto_cell){.text = text};
}

/* Writes as much of a cell's value as fits, with its quotes made single and its line breaks made \n. */
sto_text sto_unquote(sto_text text, char *buffer, int64_t size);

/* A cell's value, in place or else in `buffer`. */
static inline sto_text sto_cell_value(sto_cell cell, char *buffer, int64_t size) {
    const bool plain = !cell.quoted || (!sto_contains(cell.text, '"') && !sto_contains(cell.text, '\r'));
    return plain ? sto_clip(cell.text, size) : sto_unquote(cell.text, buffer, size);
}

#endif
