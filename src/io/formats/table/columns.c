/* Columns as options name them. */
#include <stdio.h>

#include "io/formats/table/table.h"

sto_text sto_default_name(int32_t column, char buffer[24]) {
    return (sto_text){buffer, buffer + snprintf(buffer, 24, "column%d", column + 1)};
}

void sto_list_names(const sto_names *names, char *buffer, size_t size) {
    size_t used = 0;
    buffer[0] = '\0';
    for (int32_t c = 0; c < names->exact.count; c++) {
        const sto_text name = sto_clip(sto_name_at(names, c), 60);
        const bool fits = used + (size_t)sto_length(name) + 8 < size;
        used += (size_t)snprintf(buffer + used, size - used, "%s%.*s", c ? ", " : "",
                                 STO_QUOTE(fits ? name : sto_text_of("...")));
        if (!fits) return;
    }
}

/* A name comes before a position. Returns -1 for neither. */
static int32_t find_column(const sto_names *names, sto_text text) {
    text = sto_trim(text);
    const int32_t named = sto_names_find(names, text);
    uint64_t position = 0;
    if (named >= 0 || sto_length(text) > 9 || sto_scan_digits(text.begin, text.end, &position) != text.end)
        return named;
    return position <= (uint64_t)names->exact.count ? (int32_t)position - 1 : -1;
}

/* Names may have hyphens too, so each one is tried as the middle of a range. */
static bool find_columns(const sto_names *names, sto_text item, sto_column_range *columns) {
    columns->first = columns->last = find_column(names, item);
    for (const char *p = item.begin; p < item.end && (columns->first < 0 || columns->last < columns->first); p++) {
        if (*p != '-') continue;
        columns->first = find_column(names, (sto_text){item.begin, p});
        columns->last = p + 1 == item.end ? names->exact.count - 1 : find_column(names, (sto_text){p + 1, item.end});
    }
    return columns->first >= 0 && columns->last >= columns->first;
}

/* Takes the longest name that has commas in it, or else all up to the first comma. */
static sto_text take_item(sto_text *list, const sto_names *names) {
    const char *end = sto_find(*list, ',');
    for (const char *p = end; p < list->end && p - list->begin < STO_LONGEST_WORD;) {
        p = sto_find((sto_text){p + 1, list->end}, ',');
        if (sto_names_find(names, sto_trim((sto_text){list->begin, p})) >= 0) end = p;
    }
    const sto_text item = {list->begin, end};
    list->begin = end + (end < list->end);
    return sto_trim(item);
}

sto_status sto_take_columns(sto_text *list, const sto_names *names, const char *option, sto_column_range *columns,
                            sto_error *error) {
    const sto_text item = take_item(list, names);
    if (find_columns(names, item, columns)) return STO_OK;
    char known[240];
    sto_list_names(names, known, sizeof known);
    return STO_FAIL(error, STO_ERROR_DATA, "there is no column '%.*s' for --%s; the %d columns are %s", STO_QUOTE(item),
                    option, names->exact.count, known);
}
