/* Decimal text to double, correctly rounded, whatever the host program's locale. */
#ifndef STO_BASE_NUMBER_H
#define STO_BASE_NUMBER_H

#include <stdint.h>
#include <string.h>

/* Like strtod in the C locale. */
double sto_strtod(const char *text, char **end);

static inline bool sto_is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* Eight digit values, the most significant in the lowest byte, are joined in pairs, then fours, then whole. */
static inline uint64_t sto_join_digits(uint64_t digits) {
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    return (digits * 10000 + (digits >> 32)) & 0xffffffffU;
}

/* Appends a run of digits to `value`, which wraps round after 19 of them, and returns the end of the run. */
static inline const char *sto_scan_digits(const char *p, const char *end, uint64_t *value) {
    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    for (; end - p >= 8; p += 8) {
        uint64_t word;
        memcpy(&word, p, sizeof word);
        word ^= 0x3030303030303030U;
        const uint64_t above_nine = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
        if (above_nine) {
            const int digits = __builtin_ctzll(above_nine) / 8;
            *value = *value * tens[digits] + sto_join_digits(word << 8 << (56 - 8 * digits));
            return p + digits;
        }
        *value = *value * 100000000 + sto_join_digits(word);
    }
    for (; p < end && sto_is_digit(*p); p++) *value = *value * 10 + (uint64_t)(*p - '0');
    return p;
}

/* The rest of sto_scan_number: an exponent, or more digits than a double holds. */
const char *sto_scan_long_number(const char *begin, const char *p, const char *end, uint64_t digits, int64_t decimals,
                                 double *value);

/* Reads a number such as -1.5e3 with `point` as its decimal mark. Returns its end, or null if there is none: "nan",
 * "inf" and hexadecimal are not numbers. One that is too large gives infinity. */
static inline const char *sto_scan_number(const char *p, const char *end, char point, double *value) {
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    static const double signs[] = {1, -1};
    *value = 0;
    if (p == end) return nullptr;
    const bool negative = *p == '-';
    const char *begin = p + (negative | (*p == '+'));
    uint64_t digits = 0;
    if (end - begin >= 2 && sto_is_digit(begin[0]) && !sto_is_digit(begin[1])) {
        digits = (uint64_t)(*begin - '0'); /* a predicted branch is quicker than counting digits */
        p = begin + 1;
    } else {
        p = sto_scan_digits(begin, end, &digits);
    }
    const int64_t whole = p - begin;
    int64_t decimals = 0;
    if (p < end && *p == point) {
        const char *fraction = p + 1;
        p = sto_scan_digits(fraction, end, &digits);
        decimals = p - fraction;
    }
    if (whole + decimals == 0) return nullptr;
    if (whole + decimals > 15 || (p < end && (*p | 0x20) == 'e')) {
        p = sto_scan_long_number(begin, p, end, digits, decimals, value);
    } else {
        *value = (double)(int64_t)digits / tens[decimals]; /* both are exact, so this rounds once */
    }
    *value *= signs[negative];
    return p;
}

#endif
