#include "io/text/records.h"

static bool separates(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

/* Skips the blanks that may stand between a cell and its separator. */
static const char *skip_padding(const char *p, const char *end, char separator) {
    while (p < end && sto_is_blank(*p) && !separates(*p, separator)) p++;
    return p;
}

/* The first quote that is not doubled, or the end. */
static const char *find_single_quote(const char *p, const char *end) {
    for (;; p += 2) {
        p = sto_find((sto_text){p, end}, '"');
        if (end - p < 2 || p[1] != '"') return p;
    }
}

/* The quote that closes the cell that `open` begins; null if `open` is a stray; the end if more text would tell.
 * Between tabs, what spans both cells and lines is taken for rows that lie between two strays. */
static const char *closing_quote(const char *open, const char *end, char separator) {
    const char *close = find_single_quote(open + 1, end);
    const sto_text inside = {open, close};
    if (separator == '\t' && sto_contains(inside, '\n') && sto_contains(inside, '\t')) return nullptr;
    if (close == end) return end;
    const char *after = skip_padding(close + 1, end, separator);
    return after == end || *after == '\n' || separates(*after, separator) ? close : nullptr;
}

static bool begins_cell(const char *record, const char *p, char separator) {
    while (p > record && sto_is_blank(p[-1]) && !separates(p[-1], separator)) p--;
    return p == record || separates(p[-1], separator);
}

const char *sto_record_end(sto_text text, char separator, bool whole) {
    const char *line_end = sto_find(text, '\n');
    if (separator == STO_NO_SEPARATOR) return line_end;
    for (const char *p = text.begin; (p = sto_find((sto_text){p, line_end}, '"')) < line_end; p++) {
        const char *close = begins_cell(text.begin, p, separator) ? closing_quote(p, text.end, separator) : nullptr;
        if (close == text.end && !whole) return text.end;
        if (!close || close == text.end) continue;
        p = close;
        if (p > line_end) line_end = sto_find((sto_text){p, text.end}, '\n');
    }
    return line_end;
}

bool sto_record_is_blank(sto_text record, char separator) {
    const char *p = record.begin;
    while (p < record.end && (sto_is_blank(*p) || *p == separator)) p++;
    return p == record.end;
}

static const char *find_separator(const char *p, const char *end, char separator) {
    if (separator != ' ') return sto_find((sto_text){p, end}, separator);
    while (p < end && !separates(*p, separator)) p++;
    return p;
}

static sto_text trimmed(const char *begin, const char *end) {
    const sto_text text = {begin, end};
    return begin == end || (sto_is_plain(*begin) && sto_is_plain(end[-1])) ? text : sto_trim(text);
}

sto_cell sto_take_any_cell(sto_cells *cells) {
    const char *end = cells->rest.end, *p = skip_padding(cells->rest.begin, end, cells->separator);
    const bool opens = p < end && *p == '"';
    const char *close = opens ? closing_quote(p, end, cells->separator) : nullptr;
    if (close && close < end) {
        sto_cells_pass(cells, skip_padding(close + 1, end, cells->separator));
        return (sto_cell){.text = trimmed(p + 1, close), .quoted = true};
    }
    const char *stop = find_separator(p, end, cells->separator);
    sto_cells_pass(cells, stop);
    return (sto_cell){.text = trimmed(p, stop), .broken = opens && cells->separator != '\t'};
}

sto_text sto_unquote(sto_text text, char *buffer, int64_t size) {
    char *out = buffer;
    const char *p = text.begin;
    for (; p < text.end && out < buffer + size; p++) {
        if (p + 1 < text.end && (*p == '"' || (*p == '\r' && p[1] == '\n'))) p++;
        *out++ = *p;
    }
    /* Back up from the middle of a character. */
    for (; p < text.end && (*p & 0xc0) == 0x80 && out > buffer; p--) out--;
    return (sto_text){buffer, out};
}
