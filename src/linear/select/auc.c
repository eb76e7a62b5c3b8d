#include "linear/select/auc.h"

#include <math.h>
#include <string.h>

/* An even number of passes leaves the items where they began. */
enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, PASSES = 6 };

/* One digit of an integer that sorts as the score does. */
static int digit_of(double score, int pass) {
    uint64_t bits;
    memcpy(&bits, &score, sizeof bits);
    bits ^= signbit(score) ? UINT64_MAX : (uint64_t)1 << 63;
    return (int)(bits >> (pass * DIGIT_BITS)) & (DIGITS - 1);
}

static void sort_by_digit(const sto_ranked *from, sto_ranked *to, int64_t count, int pass) {
    int64_t places[DIGITS + 1] = {};
    for (int64_t i = 0; i < count; i++) places[digit_of(from[i].score, pass) + 1]++;
    for (int digit = 1; digit < DIGITS; digit++) places[digit] += places[digit - 1];
    for (int64_t i = 0; i < count; i++) to[places[digit_of(from[i].score, pass)]++] = from[i];
}

double sto_auc(sto_ranked *items, int64_t count) {
    for (int pass = 0; pass < PASSES; pass += 2) {
        sort_by_digit(items, items + count, count, pass);
        sort_by_digit(items + count, items, count, pass + 1);
    }
    double area = 0, earlier = 0, later = 0, earlier_below = 0, later_below = 0;
    for (int64_t i = 0; i < count; i++) {
        earlier += items[i].weight < 0 ? -items[i].weight : 0;
        later += items[i].weight > 0 ? items[i].weight : 0;
        if (i + 1 < count && items[i + 1].score == items[i].score) continue;
        area += (later - later_below) * (earlier + earlier_below) / 2;
        earlier_below = earlier;
        later_below = later;
    }
    return earlier > 0 && later > 0 ? area / (earlier * later) : NAN;
}
