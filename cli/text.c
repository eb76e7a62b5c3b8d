#include "text.h"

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
            putc(*c, stream);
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
            putc(*text, stream);
        }
    }
}

void put_cell(const char *text, FILE *stream) {
    /* Some spreadsheets split at semicolons or tabs. */
    const bool quoted = text[strcspn(text, ",;\t\"\r\n")];
    if (quoted) putc('"', stream);
    if (looks_like_formula(text)) putc('\'', stream);
    put_replacing(text, '"', "\"\"", stream);
    if (quoted) putc('"', stream);
}

void put_shell_word(const char *text, FILE *stream) {
    const char *harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_-+=.,/:";
    const bool quoted = !*text || text[strspn(text, harmless)];
    if (quoted) putc('\'', stream);
    put_replacing(text, '\'', "'\\''", stream);
    if (quoted) putc('\'', stream);
}

numeral short_numeral(double value) {
    numeral result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value) break;
    }
    return result;
}

bool parse_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end;
}
