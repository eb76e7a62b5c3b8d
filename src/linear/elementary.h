/* exp, log1p and log to about one unit in the last place, without the branches that keep libm's from vectorising. */
#ifndef STO_LINEAR_ELEMENTARY_H
#define STO_LINEAR_ELEMENTARY_H

#include <math.h>
#include <string.h>

#include "base/numeric.h"

/* Stays above e^-300, so that squares of the result are never subnormal and slow. */
static inline double sto_exp(double x) {
    const double rounder = 0x1.8p52, ln2_high = 0x1.62e42fee00000p-1, ln2_low = 0x1.a39ef35793c76p-33;
    x = sto_clamp(x, -300, 709);
    const double shifted = x * M_LOG2E + rounder, k = shifted - rounder;
    const double r = x - k * ln2_high - k * ln2_low, r2 = r * r, r4 = r2 * r2;

    /* The Taylor series, grouped for a short chain of dependent steps. */
    const double a = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    const double b = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    const double c = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
    const double exp_r = 1 + (r + r2 * (a + r4 * (b + r4 * c)));

    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    double two_to_k;
    memcpy(&two_to_k, &bits, sizeof bits);
    return exp_r * two_to_k;
}

/* log(1 + x) for x from 0 to 1, by the series of 2·atanh. */
static inline double sto_log1p_unit(double x) {
    const double halved = x > M_SQRT2 - 1 ? 1 : 0;
    const double s = (x - halved) / (x + 2 + halved), t = s * s, t2 = t * t, t4 = t2 * t2;
    const double a = (1. / 3 + t * (1. / 5)) + t2 * (1. / 7 + t * (1. / 9));
    const double b = (1. / 11 + t * (1. / 13)) + t2 * (1. / 15 + t * (1. / 17));
    return halved * M_LN2 + 2 * (s + s * t * (a + t4 * (b + t4 * (1. / 19 + t * (1. / 21)))));
}

/* For a positive, normal x. */
static inline double sto_log(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t fraction_bits = (bits << 12 >> 12) | 0x3ff0000000000000U,
                   power_bits = bits >> 52 | 0x4330000000000000U;
    double fraction, power;
    memcpy(&fraction, &fraction_bits, sizeof fraction);
    memcpy(&power, &power_bits, sizeof power);
    return (power - (0x1p52 + 1023)) * M_LN2 + sto_log1p_unit(fraction - 1);
}

#endif
