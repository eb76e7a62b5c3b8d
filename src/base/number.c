#include "base/number.h"

#include <locale.h>
#include <stdlib.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

enum { MOST_DIGITS = 19, MOST_FIVES = 27, LONGEST_NUMBER = 1200 };

double sto_strtod(const char *text, char **end) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double value = strtod_l(text, end, c_locale);
    freelocale(c_locale);
    return value;
}

static uint64_t power_of_five(int64_t exponent) {
    static const uint64_t low[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const uint64_t high[] = {1, 390625, 152587890625, 59604644775390625};
    return low[exponent & 7] * high[exponent >> 3];
}

static double power_of_two(int64_t exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* digits × 5^exponent × 2^exponent, in integers. A quotient keeps 62 bits or more, and its lowest records whether
 * anything remained, so that the conversion to double is the only rounding. */
static double scale_exactly(uint64_t digits, int64_t exponent) {
    if (digits == 0) return 0;
    if (exponent >= 0) return (double)((__uint128_t)digits * power_of_five(exponent)) * power_of_two(exponent);
    const uint64_t divisor = power_of_five(-exponent);
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    const __uint128_t dividend = (__uint128_t)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const bool inexact = quotient * divisor != (uint64_t)dividend;
    return (double)(int64_t)(quotient | inexact) * power_of_two(exponent - shift);
}

static const char *scan_exponent(const char *p, const char *end, int64_t *exponent) {
    if (end - p < 2 || (*p | 0x20) != 'e') return p;
    const char *first = p + 1 + (p[1] == '-' || p[1] == '+'), *digit = first;
    for (; digit < end && sto_is_digit(*digit); digit++) {
        if (*exponent < 100000) *exponent = *exponent * 10 + (*digit - '0');
    }
    if (p[1] == '-') *exponent = -*exponent;
    return digit > first ? digit : p;
}

static bool has_few_digits(const char *p, const char *end) {
    if (end - p <= MOST_DIGITS) return true;
    int64_t significant = 0;
    while (p < end && (*p == '0' || !sto_is_digit(*p))) p++;
    if (end - p <= MOST_DIGITS) return true;
    for (; p < end; p++) significant += sto_is_digit(*p);
    return significant <= MOST_DIGITS;
}

static const char *ask_libc(const char *begin, const char *end, double *value) {
    char copy[LONGEST_NUMBER + 1];
    if (end - begin > LONGEST_NUMBER) return nullptr;
    for (int64_t i = 0; i < end - begin; i++) copy[i] = begin[i] == ',' ? '.' : begin[i];
    copy[end - begin] = '\0';
    *value = sto_strtod(copy, nullptr);
    return end;
}

const char *sto_scan_long_number(const char *begin, const char *p, const char *end, uint64_t digits, int64_t decimals,
                                 double *value) {
    int64_t exponent = 0;
    end = scan_exponent(p, end, &exponent);
    exponent -= decimals;
    if (llabs(exponent) > MOST_FIVES || !has_few_digits(begin, p)) return ask_libc(begin, end, value);
    *value = scale_exactly(digits, exponent);
    return end;
}
