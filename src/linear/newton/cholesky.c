#include "linear/newton/cholesky.h"

#include <math.h>

#include "base/numeric.h"

enum { MOST_TRIES = 12 };

void sto_mirror(double *matrix, int64_t size) {
    enum { TILE = 16 };
    for (int64_t left = 0; left < size; left += TILE) {
        for (int64_t row = left; row < size; row++) {
            for (int64_t column = left; column < sto_imin(left + TILE, row); column++) {
                matrix[row * size + column] = matrix[column * size + row];
            }
        }
    }
}

static void restore_lower(double *matrix, int64_t size) {
    for (int64_t column = 0; column < size; column++) {
        for (int64_t row = column + 1; row < size; row++) matrix[column * size + row] = matrix[row * size + column];
    }
}

void sto_cholesky(const sto_blas *blas, double *matrix, int64_t size, double jitter, double *scratch) {
    const int n = (int)size;
    if (n == 0) return;
    for (int64_t i = 0; i < size; i++) scratch[i] = sto_max(matrix[i * size + i], 1e-280);
    for (int failed = 1, tries = 0; failed && tries < MOST_TRIES; tries++) {
        for (int64_t i = 0; i < size; i++) matrix[i * size + i] = scratch[i] * (1 + jitter);
        blas->dpotrf("L", &n, matrix, &n, &failed);
        if (failed) restore_lower(matrix, size);
        jitter *= 30;
    }
}

void sto_cholesky_solve(const sto_blas *blas, const double *factor, int64_t size, double *vector) {
    const int n = (int)size, step = 1;
    if (n == 0) return;
    blas->dtrsv("L", "N", "N", &n, factor, &n, vector, &step);
    blas->dtrsv("L", "T", "N", &n, factor, &n, vector, &step);
}

/* The removed column is folded into the later ones by plane rotations. */
void sto_cholesky_remove(double *factor, int64_t size, int64_t index, double *scratch) {
    for (int64_t column = 0; column < index; column++) factor[column * size + index] = 0;
    for (int64_t row = index; row < size; row++) {
        scratch[row] = factor[index * size + row];
        factor[index * size + row] = row == index;
    }
    for (int64_t column = index + 1; column < size; column++) {
        double *entries = factor + column * size;
        const double length = hypot(entries[column], scratch[column]);
        const double cosine = entries[column] / length, sine = scratch[column] / length;
        for (int64_t row = column; row < size; row++) {
            const double entry = entries[row];
            entries[row] = cosine * entry + sine * scratch[row];
            scratch[row] = cosine * scratch[row] - sine * entry;
        }
    }
}
