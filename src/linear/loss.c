#include "linear/loss.h"

#include "linear/model.h"

static sto_loss piecewise(double softness, double low, double high) {
    return (sto_loss){.family = STO_PIECEWISE, .softness = softness, .slopes = {low, high}};
}

static sto_loss shape_of(const sto_settings *settings) {
    switch (settings->loss) {
    case STO_LOSS_LOGISTIC: return (sto_loss){.family = STO_LOGISTIC, .slopes = {-1, 0}};
    case STO_LOSS_HINGE: return piecewise(0, -1, 0);
    case STO_LOSS_SQUARED_HINGE: return piecewise(0.5, -INFINITY, 0);
    case STO_LOSS_SQUARED: return piecewise(1, -INFINITY, INFINITY);
    case STO_LOSS_HUBER: return piecewise(1, -settings->huber_threshold, settings->huber_threshold);
    case STO_LOSS_QUANTILE: return piecewise(0, -settings->quantile, 1 - settings->quantile);
    default: return (sto_loss){.family = STO_POISSON};
    }
}

sto_loss sto_loss_of(const sto_settings *settings, int64_t outputs) {
    sto_loss loss = shape_of(settings);
    if (loss.family == STO_LOGISTIC && outputs > 1) loss.family = STO_SOFTMAX;
    loss.outputs = loss.family == STO_SOFTMAX ? outputs : 1;
    loss.classifies = sto_loss_classifies(settings->loss);
    return loss;
}

double sto_loss_curvature_bound(const sto_loss *loss) {
    if (loss->family == STO_LOGISTIC) return 0.25;
    if (loss->family == STO_SOFTMAX) return 0.5;
    return loss->softness > 0 ? 1 / loss->softness : INFINITY;
}

static double x_log_x(double x) { return x > 0 ? x * log(x) : 0; }

/* (1 - x)·log(1 - x), exact for small x. */
static double complement_log(double x) { return x < 1 ? (1 - x) * log1p(-x) : 0; }

static double softmax_mismatch(int64_t classes, double y, const double *z, const double *slopes, double scale) {
    const int64_t label = (int64_t)y;
    double top = z[0], others = 0, conjugate = complement_log(-scale * slopes[label]);
    for (int64_t k = 1; k < classes; k++) top = sto_max(top, z[k]);
    for (int64_t k = 0; k < classes; k++) {
        if (k == label) continue;
        others += sto_exp(z[k] - top);
        conjugate += x_log_x(scale * slopes[k]) - scale * slopes[k] * (z[k] - z[label]);
    }
    return top - z[label] + log1p(sto_exp(z[label] - top) - 1 + others) + conjugate;
}

double sto_loss_mismatch(const sto_loss *loss, double y, const double *z, const double *slopes, double scale) {
    const double a = scale * *slopes;
    switch (loss->family) {
    case STO_SOFTMAX: return softmax_mismatch(loss->outputs, y, z, slopes, scale);
    case STO_LOGISTIC: return sto_logistic_mismatch(y, *z, a);
    case STO_POISSON: return sto_poisson_value(a + y, *z);
    default: return sto_loss_value(loss, y, *z) - sto_piecewise_value(loss, y, *z, a);
    }
}
