#include "text.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

void put_plain(const char *text, FILE *stream) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        const bool c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0; /* U+0080 to U+009F */
        c += c1_control;
        if (c1_control || *c < ' ' || *c == 0x7f) {
            fprintf(stream, "\\x%02x", *c);
        } else {
            putc_unlocked(*c, stream);
        }
    }
}

static bool looks_like_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    if (*text != '+' && *text != '-') return *text == '=' || *text == '@';
    /* A lone sign and a signed number are only values. */
    const size_t digits = strspn(text + 1, DIGITS ".,");
    double number;
    return text[1 + digits] && !(digits > 0 && parse_number(text, &number));
}

static void put_replacing(const char *text, char special, const char *replacement, FILE *stream) {
    for (; *text; text++) {
        if (*text == special) {
            fputs(replacement, stream);
        } else {
            putc_unlocked(*text, stream);
        }
    }
}

void put_cell(const char *text, FILE *stream) {
    /* Some spreadsheets split at semicolons or tabs. */
    const bool quoted = text[strcspn(text, ",;\t\"\r\n")];
    if (quoted) putc_unlocked('"', stream);
    if (looks_like_formula(text)) putc_unlocked('\'', stream);
    put_replacing(text, '"', "\"\"", stream);
    if (quoted) putc_unlocked('"', stream);
}

void put_shell_word(const char *text, FILE *stream) {
    const char *harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_-+=.,/:";
    const bool quoted = !*text || text[strspn(text, harmless)];
    if (quoted) putc_unlocked('\'', stream);
    put_replacing(text, '\'', "'\\''", stream);
    if (quoted) putc_unlocked('\'', stream);
}

/* magnitude × 10^decimals, rounded. With magnitude = m × 2^e, that is m × 5^decimals × 2^(e + decimals), exactly. */
static uint64_t scaled_digits(double magnitude, int decimals) {
    int exponent;
    const uint64_t mantissa = (uint64_t)(frexp(magnitude, &exponent) * 0x1p53);
    uint64_t power = 1;
    for (int i = 0; i < decimals; i++) power *= 5;
    const __uint128_t doubled = (__uint128_t)mantissa * power >> (53 - exponent - decimals - 1);
    return (uint64_t)(doubled + 1) / 2;
}

void put_number(double value, FILE *stream) {
    const double magnitude = fabs(value);
    if (!(magnitude >= 1e-9 && magnitude < 1e14)) { /* where scaled_digits would overflow */
        fprintf(stream, "%.17g", value);
        return;
    }
    int decimals = 16 - (int)floor(log10(magnitude));
    uint64_t digits = scaled_digits(magnitude, decimals);
    for (; decimals > 0 && digits % 10 == 0; digits /= 10) decimals--;
    char text[32], *end = text + sizeof text, *start = end;
    for (int written = 0; digits > 0 || written <= decimals; written++, digits /= 10) {
        if (written == decimals && decimals > 0) *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (value < 0) *--start = '-';
    while (start < end) putc_unlocked(*start++, stream);
}

numeral short_numeral(double value) {
    numeral result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, nullptr) == value) break;
    }
    return result;
}

bool parse_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end;
}
