#include "linear/kernels.h"

static double logistic(sto_loss_block block) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < block.count; i++) {
        const double y = block.y[i], z = block.z[i];
        sum += block.share[i] * sto_logistic_value(y, z);
        block.slopes[i] = sto_logistic_slope(y, z);
    }
    return sum;
}

STO_INLINE sto_loss_sums piecewise(sto_loss loss, sto_loss_block block, bool smooth) {
    double exact = 0, smoothed = 0;
    loss.family = STO_PIECEWISE; /* as a constant */
#pragma omp simd reduction(+ : exact, smoothed)
    for (int64_t i = 0; i < block.count; i++) {
        const double y = block.y[i], z = block.z[i], anchor = smooth ? block.anchors[i] : 0;
        const double smoothing = smooth ? block.smoothing : 0, a = sto_piecewise_slope(&loss, y, z, anchor, smoothing);
        const double value = sto_piecewise_value(&loss, y, z, a);
        exact += block.share[i] * (smooth ? sto_loss_value(&loss, y, z) : value);
        if (smooth) smoothed += block.share[i] * (value - smoothing * sto_square(a - anchor) / 2);
        block.slopes[i] = a;
    }
    return (sto_loss_sums){exact, smooth ? smoothed : exact};
}

static double row_by_row(const sto_loss *loss, sto_loss_block block) {
    double sum = 0;
    for (int64_t i = 0; i < block.count; i++) {
        const int64_t at = i * loss->outputs;
        sum += block.share[i] * sto_loss_row(loss, block.y[i], block.z + at, block.slopes + at);
    }
    return sum;
}

static sto_loss_sums evaluate(const sto_loss *loss, const sto_loss_block *block) {
    if (loss->family == STO_PIECEWISE) {
        return block->anchors ? piecewise(*loss, *block, true) : piecewise(*loss, *block, false);
    }
    const double sum = loss->family == STO_LOGISTIC ? logistic(*block) : row_by_row(loss, *block);
    return (sto_loss_sums){sum, sum};
}

static double mismatch(const sto_loss *loss, const sto_loss_block *block, const double *slopes, double scale) {
    const double *y = block->y, *share = block->share, *z = block->z;
    const int64_t count = block->count, outputs = loss->outputs;
    double sum = 0;
    if (loss->family == STO_LOGISTIC) {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < count; i++) sum += share[i] * sto_logistic_mismatch(y[i], z[i], scale * slopes[i]);
        return sum;
    }
    for (int64_t i = 0; i < count; i++)
        sum += share[i] * sto_loss_mismatch(loss, y[i], z + i * outputs, slopes + i * outputs, scale);
    return sum;
}

const sto_loss_kernels STO_PER_ISA(sto_loss_kernels) = {evaluate, mismatch};
