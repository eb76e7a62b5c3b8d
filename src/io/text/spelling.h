/* Numbers, dates and missing values, as people and spreadsheets write them. */
#ifndef STO_IO_TEXT_SPELLING_H
#define STO_IO_TEXT_SPELLING_H

#include "base/number.h"
#include "io/text/dictionary.h"

/* Both are in the order of their setting's choices, and are stored in models. */
typedef enum sto_decimal { STO_DECIMAL_UNKNOWN, STO_DECIMAL_POINT, STO_DECIMAL_COMMA } sto_decimal;
typedef enum sto_date_order { STO_ORDER_UNKNOWN, STO_DAY_FIRST, STO_MONTH_FIRST } sto_date_order;

/* How one file spells one column. */
typedef struct sto_style {
    sto_decimal decimal;
    sto_date_order order;
} sto_style;

/* Whether all of `text` is a number such as -1.5e3. It may be infinite. */
static inline bool sto_plain_number(sto_text text, char point, double *value) {
    return !sto_is_empty(text) && sto_scan_number(text.begin, text.end, point, value) == text.end;
}

/* Also takes groups of thousands, a currency sign, a percentage, and a minus that is brackets or comes last. */
bool sto_spelled_number(sto_text text, char point, double *value);

/* An empty cell, NA, NaN, ?, null and the like, in any letter case. */
bool sto_is_missing(sto_text text);

/* Finds a key that another program would have written for the same value: True for TRUE, NA for an empty cell, or
 * 3.0 for 3. Returns -1 if there is none. */
int32_t sto_find_respelled(const sto_dictionary *keys, sto_key key);

/* The one spelling that stands for all of those. */
sto_text sto_usual_spelling(sto_text name);

/* NaN or infinity, in any spelling. */
bool sto_is_not_finite(sto_text text);

/* A part that the text does not have is -1. */
typedef struct sto_date {
    int month;   /* from 1 */
    int weekday; /* from 0, which is Monday */
    int hour;    /* as written, whatever the time zone */
} sto_date;

/* Reads a date, a time or both. The order matters only where the day and month are numbers before the year. */
bool sto_spelled_date(sto_text text, bool day_first, sto_date *date);

static inline bool sto_date_equal(sto_date a, sto_date b) {
    return a.month == b.month && a.weekday == b.weekday && a.hour == b.hour;
}

#endif
