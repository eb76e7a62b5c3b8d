#include "io/text/text.h"

#include "base/number.h"
#include "base/numeric.h"

#define NO_BREAK_SPACE "\xc2\xa0"

bool sto_take_prefix(sto_text *text, const char *prefix) {
    const int64_t length = (int64_t)strlen(prefix);
    if (sto_length(*text) < length || memcmp(text->begin, prefix, (size_t)length) != 0) return false;
    text->begin += length;
    return true;
}

bool sto_take_suffix(sto_text *text, const char *suffix) {
    const int64_t length = (int64_t)strlen(suffix);
    if (sto_length(*text) < length || memcmp(text->end - length, suffix, (size_t)length) != 0) return false;
    text->end -= length;
    return true;
}

sto_text sto_trim(sto_text text) {
    do {
        text.begin = sto_skip_blanks(text.begin, text.end);
        while (text.end > text.begin && sto_is_blank(text.end[-1])) text.end--;
    } while (sto_take_prefix(&text, NO_BREAK_SPACE) || sto_take_suffix(&text, NO_BREAK_SPACE));
    return text;
}

static bool continues(char c) { return (c & 0xc0) == 0x80; }

sto_text sto_clip(sto_text text, int64_t bytes) {
    if (sto_length(text) <= bytes) return text;
    text.end = text.begin + bytes;
    while (text.end > text.begin && continues(*text.end)) text.end--;
    return text;
}

int sto_text_compare(sto_text a, sto_text b) {
    const int order = memcmp(a.begin, b.begin, (size_t)sto_imin(sto_length(a), sto_length(b)));
    return order ? order : (sto_length(a) > sto_length(b)) - (sto_length(a) < sto_length(b));
}

int64_t sto_count_byte(sto_text text, char c) {
    int64_t count = 0;
    for (const char *p = text.begin; p < text.end; p++) count += *p == c;
    return count;
}

/* Returns the length of the character at `p`, or 0 if it is ill-formed. */
static int decode(const char *p, const char *end, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)*p;
    *code = lead;
    if (lead < 0x80) return 1;
    const int length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || end - p < length) return 0;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (!continues(p[i])) return 0;
        *code = *code << 6 | (p[i] & 0x3f);
    }
    const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

static bool is_plain_ascii(const char *p, int count) {
    unsigned char high = 0;
    for (int i = 0; i < count; i++) high |= (unsigned char)(p[i] | (p[i] - 1));
    return high < 0x80;
}

const char *sto_find_bad_utf8(sto_text text) {
    enum { STRIDE = 128 };
    for (const char *p = text.begin; p < text.end;) {
        const char *stop = p + sto_imin(STRIDE, text.end - p);
        if (stop - p == STRIDE && is_plain_ascii(p, STRIDE)) p = stop;
        while (p < stop) {
            uint32_t code;
            const int length = decode(p, text.end, &code);
            if (length == 0 || code == 0) return p;
            p += length;
        }
    }
    return text.end;
}

/* For characters of two bytes. */
static uint32_t small_letter(uint32_t code) {
    if ((code >= 0xc0 && code <= 0xde && code != 0xd7) || (code >= 0x391 && code <= 0x3ab)) return code + 0x20;
    if (code >= 0x400 && code <= 0x42f) return code + (code < 0x410 ? 0x50 : 0x20);
    if ((code >= 0x100 && code <= 0x137 && code != 0x130) || (code >= 0x14a && code <= 0x177)) return code | 1;
    if ((code >= 0x139 && code <= 0x148) || (code >= 0x179 && code <= 0x17e)) return code + (code & 1);
    return code;
}

sto_text sto_lower_case(sto_text text, char buffer[STO_LONGEST_WORD]) {
    text = sto_clip(text, STO_LONGEST_WORD);
    char *out = buffer;
    for (const char *p = text.begin; p < text.end; p++) {
        uint32_t code;
        if (*p & 0x80 && decode(p, text.end, &code) == 2) {
            code = small_letter(code);
            *out++ = (char)(0xc0 | code >> 6);
            *out++ = (char)(0x80 | (code & 0x3f));
            p++;
        } else {
            *out++ = *p >= 'A' && *p <= 'Z' ? (char)(*p | 0x20) : *p;
        }
    }
    return (sto_text){buffer, out};
}

/* Beyond ASCII, everything is a letter but the Latin-1, general and CJK punctuation. */
static bool is_letter(uint32_t code) {
    if (code < 0x80) return sto_is_digit((char)code) || (code | 0x20) - 'a' < 26;
    return code >= 0xc0 && !(code >= 0x2000 && code <= 0x206f) && !(code >= 0x3000 && code <= 0x3003);
}

static const char *skip_while(const char *p, const char *end, bool letters) {
    while (p < end) {
        uint32_t code;
        const int length = decode(p, end, &code);
        if (is_letter(code) != letters) break;
        p += length ? length : 1;
    }
    return p;
}

sto_text sto_take_word(sto_text *rest) {
    const char *begin = skip_while(rest->begin, rest->end, false);
    rest->begin = skip_while(begin, rest->end, true);
    return (sto_text){begin, rest->begin};
}

bool sto_is_one_of(sto_text text, const char *const *words) {
    for (; *words; words++) {
        const char *p = text.begin, *letter = *words;
        while (p < text.end && *letter && *letter == (*p >= 'A' && *p <= 'Z' ? *p | 0x20 : *p)) p++, letter++;
        if (p == text.end && !*letter) return true;
    }
    return false;
}
