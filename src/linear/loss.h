/* The losses, as functions of a label y and a score z. Their derivative in z is called the slope; it is also the
 * variable of the dual problem. Two classes are y = -1 and +1, and for softmax y is the class's index.
 *
 * Five losses are one family: the maximum, over slopes a in an interval, of  a·(z - y) - softness·a²/2. */
#ifndef STO_LINEAR_LOSS_H
#define STO_LINEAR_LOSS_H

#include "base/settings.h"
#include "linear/elementary.h"

typedef enum sto_loss_family { STO_PIECEWISE, STO_LOGISTIC, STO_POISSON, STO_SOFTMAX } sto_loss_family;

typedef struct sto_interval {
    double low, high;
} sto_interval;

typedef struct sto_loss {
    sto_loss_family family;
    int64_t outputs; /* scores per row: 1, except for softmax */
    double softness;
    sto_interval slopes; /* for y = +1, if the loss classifies */
    bool classifies;
} sto_loss;

/* The loss that `settings` names. Logistic with several outputs is softmax; other losses take one output at a time. */
sto_loss sto_loss_of(const sto_settings *settings, int64_t outputs);

/* The largest second derivative: infinite for hinge, quantile and Poisson. */
double sto_loss_curvature_bound(const sto_loss *loss);

/* Fenchel and Young's  loss(z) + conjugate(a) - a·z  for one row, with a = scale·slopes. It is never negative, and 0
 * where a is the slope at z. */
double sto_loss_mismatch(const sto_loss *loss, double y, const double *z, const double *slopes, double scale);

static inline bool sto_loss_has_kink(const sto_loss *loss) {
    return loss->family == STO_PIECEWISE && loss->softness == 0;
}

/* The slopes that the loss can have, which is the domain of its conjugate. */
static inline sto_interval sto_loss_domain(const sto_loss *loss, double y) {
    if (loss->family == STO_POISSON) return (sto_interval){-y, INFINITY};
    const bool mirrored = loss->classifies & (y < 0);
    return (sto_interval){mirrored ? -loss->slopes.high : loss->slopes.low,
                          mirrored ? -loss->slopes.low : loss->slopes.high};
}

/* The slope of a piecewise loss whose conjugate has gained  smoothing·(a - anchor)²/2. */
static inline double sto_piecewise_slope(const sto_loss *loss, double y, double z, double anchor, double smoothing) {
    const sto_interval domain = sto_loss_domain(loss, y);
    const double pull = z - y + smoothing * anchor;
    return sto_clamp(pull / sto_max(loss->softness + smoothing, 1e-200), domain.low, domain.high);
}

/* The loss without smoothing, given its slope a at z. */
static inline double sto_piecewise_value(const sto_loss *loss, double y, double z, double a) {
    return a * (z - y - loss->softness * a / 2);
}

static inline double sto_logistic_slope(double y, double z) {
    const double e = sto_exp(-fabs(z));
    return -y * (y * z > 0 ? e : 1) / (1 + e);
}

static inline double sto_logistic_value(double y, double z) {
    return sto_max(0, -y * z) + sto_log1p_unit(sto_exp(-fabs(z)));
}

/* The conjugate is the same at |a| and at 1 - |a|, and the smaller of them keeps its digits. */
static inline double sto_logistic_mismatch(double y, double z, double a) {
    const double p = sto_min(fabs(a), 1 - fabs(a));
    const double conjugate = p * sto_log(sto_max(p, 1e-300)) - (1 - p) * sto_log1p_unit(p / (1 - p));
    return sto_logistic_value(y, z) + conjugate - a * z;
}

static inline double sto_poisson_value(double y, double z) {
    if (y <= 0) return sto_exp(z);
    const double miss = sto_min(z - log(y), 700);
    return y * (expm1(miss) - miss);
}

/* Returns the softmax loss, and writes its slopes: the probabilities, less 1 for the true class. `slopes` may be z. */
static inline double sto_softmax(int64_t classes, double y, const double *z, double *slopes) {
    const int64_t label = (int64_t)y;
    double top = z[0], others = 0;
    for (int64_t k = 1; k < classes; k++) top = sto_max(top, z[k]);
    const double shortfall = top - z[label];
#pragma omp simd
    for (int64_t k = 0; k < classes; k++) slopes[k] = sto_exp(z[k] - top);

    /* Summing the other classes apart keeps the digits of a loss near 0. */
    const double own = slopes[label];
    for (int64_t k = 0; k < classes; k++) others += k == label ? 0 : slopes[k];
    const double scale = 1 / (own + others);
    for (int64_t k = 0; k < classes; k++) slopes[k] *= scale;
    slopes[label] = -others * scale;
    return shortfall + log1p(own - 1 + others);
}

/* These five are for losses of one score. */

static inline double sto_loss_slope(const sto_loss *loss, double y, double z) {
    if (loss->family == STO_LOGISTIC) return sto_logistic_slope(y, z);
    return loss->family == STO_POISSON ? sto_exp(z) - y : sto_piecewise_slope(loss, y, z, 0, 0);
}

static inline double sto_loss_value(const sto_loss *loss, double y, double z) {
    if (loss->family == STO_LOGISTIC) return sto_logistic_value(y, z);
    if (loss->family == STO_POISSON) return sto_poisson_value(y, z);
    return sto_piecewise_value(loss, y, z, sto_piecewise_slope(loss, y, z, 0, 0));
}

/* The second derivative where the slope is a. */
static inline double sto_loss_curvature(const sto_loss *loss, double y, double a, double smoothing) {
    if (loss->family == STO_LOGISTIC) return fabs(a) * (1 - fabs(a));
    if (loss->family == STO_POISSON) return a + y;
    const sto_interval domain = sto_loss_domain(loss, y);
    return a > domain.low && a < domain.high ? 1 / (loss->softness + smoothing) : 0;
}

/* For the logistic and Poisson losses, the step below, given the slope at the score. */
static inline double sto_loss_step_towards(const sto_loss *loss, double y, double aim, double old, double q) {
    const double steepest =
        loss->family == STO_POISSON ? sto_max(aim, old) : sto_clamp(-y / 2, sto_min(aim, old), sto_max(aim, old));
    return old + (aim - old) / (1 + q * sto_loss_curvature(loss, y, steepest, 0));
}

/* One step of dual ascent from slope `old`, where a change of the slope moves the score by -q times as much. It is
 * exact for piecewise losses. For the others it takes the largest curvature on the way, and so never overshoots. */
static inline double sto_loss_dual_step(const sto_loss *loss, double y, double z, double old, double q) {
    if (loss->family == STO_PIECEWISE) return sto_piecewise_slope(loss, y, z, old, q);
    return sto_loss_step_towards(loss, y, sto_loss_slope(loss, y, z), old, q);
}

/* Returns one row's loss and writes its slopes, for any number of outputs. */
static inline double sto_loss_row(const sto_loss *loss, double y, const double *z, double *slopes) {
    if (loss->family == STO_SOFTMAX) return sto_softmax(loss->outputs, y, z, slopes);
    *slopes = sto_loss_slope(loss, y, *z);
    return sto_loss_value(loss, y, *z);
}

/* The probability of class k that softmax slopes stand for. */
static inline double sto_softmax_probability(double y, const double *slopes, int64_t k) {
    return slopes[k] + ((double)k == y);
}

#endif
