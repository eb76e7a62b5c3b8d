/* Stretches of UTF-8 text that need not end in a NUL. */
#ifndef STO_IO_TEXT_TEXT_H
#define STO_IO_TEXT_TEXT_H

#include <string.h>

#include "stochopt.h"

typedef struct sto_text {
    const char *begin, *end;
} sto_text;

static inline sto_text sto_text_of(const char *string) { return (sto_text){string, string + strlen(string)}; }
/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): the ends are both null, or neither */
static inline int64_t sto_length(sto_text text) { return text.end - text.begin; }
static inline bool sto_is_empty(sto_text text) { return text.begin == text.end; }
static inline bool sto_is_ascii_letter(char c) { return (unsigned char)((c | 0x20) - 'a') < 26; }
static inline bool sto_is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static inline bool sto_text_equal(sto_text a, sto_text b) {
    return sto_length(a) == sto_length(b) && (sto_is_empty(a) || memcmp(a.begin, b.begin, (size_t)sto_length(a)) == 0);
}

/* The first `c`, or the end. */
static inline const char *sto_find(sto_text text, char c) {
    const char *found = sto_is_empty(text) ? nullptr : memchr(text.begin, c, (size_t)sto_length(text));
    return found ? found : text.end;
}

static inline bool sto_contains(sto_text text, char c) { return sto_find(text, c) != text.end; }

static inline const char *sto_skip_blanks(const char *p, const char *end) {
    while (p < end && sto_is_blank(*p)) p++;
    return p;
}

/* Takes the next run of text between blanks off `rest`. It is empty when none is left. */
static inline sto_text sto_take_token(sto_text *rest) {
    const char *begin = sto_skip_blanks(rest->begin, rest->end), *p = begin;
    while (p < rest->end && !sto_is_blank(*p)) p++;
    rest->begin = p;
    return (sto_text){begin, p};
}

/* Takes what precedes `delimiter` off `rest`, and the delimiter too. */
static inline sto_text sto_take_until(sto_text *rest, char delimiter) {
    const sto_text taken = {rest->begin, sto_find(*rest, delimiter)};
    rest->begin = taken.end + (taken.end < rest->end);
    return taken;
}

/* Takes `prefix` off `text` if it is there. */
bool sto_take_prefix(sto_text *text, const char *prefix);
bool sto_take_suffix(sto_text *text, const char *suffix);

/* Without blanks or no-break spaces at either end. */
sto_text sto_trim(sto_text text);

/* At most `bytes`, in whole characters. */
sto_text sto_clip(sto_text text, int64_t bytes);

/* The arguments for a "%.*s" that quotes the user's text. */
#define STO_QUOTE(text) (int)sto_length(sto_clip((text), 60)), (text).begin

int sto_text_compare(sto_text a, sto_text b);
int64_t sto_count_byte(sto_text text, char c);

/* The first byte that is NUL or is not part of well-formed UTF-8, or the end. */
const char *sto_find_bad_utf8(sto_text text);

enum { STO_LONGEST_WORD = 256 };

/* Writes the start of `text` to `buffer` with Latin, Greek and Cyrillic capitals made small. */
sto_text sto_lower_case(sto_text text, char buffer[STO_LONGEST_WORD]);

/* Takes the next run of letters and digits off `rest`. It is empty when none is left. */
sto_text sto_take_word(sto_text *rest);

/* Whether `text` is one of the lower-case `words`, which end with null, in any letter case. */
bool sto_is_one_of(sto_text text, const char *const *words);

#endif
