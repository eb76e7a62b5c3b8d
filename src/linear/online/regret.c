/* Regret: the losses suffered, less those of the best fixed point in hindsight. */
#include "base/error.h"
#include "linear/model.h"
#include "linear/online/learner.h"

/* Regret is a small difference of large sums, so it needs a closer solve than a model does. */
static constexpr double USUAL_TOL = 1e-7;

static sto_regret account(double suffered, double weight, double objective, double gap, sto_stop stop) {
    const double best = weight * objective, excess = isfinite(gap) ? gap / (1 + gap) : 1;
    return (sto_regret){suffered, best, suffered - best, (suffered - best) / weight, fabs(best) * excess, stop};
}

/* The learner's objective, and none of its method. The arrays are borrowed. */
static sto_settings hindsight_settings(const sto_online *online) {
    const sto_settings *own = online->settings;
    sto_settings s = *sto_settings_or_defaults(nullptr);
    s.loss = own->loss, s.huber_threshold = own->huber_threshold, s.quantile = own->quantile;
    s.l2 = online->penalties.l2, s.l1 = own->l1;
    s.penalty_factors = own->penalty_factors, s.penalty_scales = own->penalty_scales;
    s.intercept = own->intercept, s.class_weights = own->class_weights;
    s.lower = own->lower, s.upper = own->upper, s.constraint = own->constraint, s.radius = own->radius;
    s.tol = own->given.tol ? own->tol : USUAL_TOL;
    s.epochs = own->epochs, s.seed = own->seed, s.threads = own->threads, s.blas = own->blas;
    s.progress = own->progress, s.progress_user = own->progress_user;
    return s;
}

static sto_status check_account(const sto_online *online, const sto_data *data, sto_error *error) {
    if (online->settings->own_projection) {
        return STO_FAIL(error, STO_ERROR_SETTING, "for a set that is a callback, regret needs sto_measure_regret");
    }
    if ((online->penalties.l2 > 0 || online->penalties.l1 > 0) && !online->settings->regret) {
        return STO_FAIL(error, STO_ERROR_SETTING, "with a penalty, the learner must be made with the setting regret");
    }
    const int64_t rows = data->subset ? data->subset_size : data->x.rows;
    if (rows == online->info.rows) return STO_OK;
    if (rows > online->info.rows && (data->weights || online->settings->class_weights.count)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA, "regret needs the %lld rows that were learned, but there are %lld",
                    (long long)online->info.rows, (long long)rows);
}

sto_status sto_online_regret(const sto_online *online, const sto_data *data, sto_model **hindsight, sto_regret *regret,
                             sto_error *error) {
    STO_TRY(check_account(online, data, error));
    sto_settings settings = hindsight_settings(online);
    const sto_model_info *earlier = hindsight && *hindsight ? &(*hindsight)->info : nullptr;
    if (earlier && earlier->classes == online->info.classes && earlier->stop == STO_STOP_CONVERGED) {
        settings.start = *hindsight;
    }
    sto_model *best;
    const sto_status status = sto_fit(data, &settings, &best, error);
    if (status != STO_OK) sto_model_free(best);
    STO_TRY(status);
    *regret =
        account(online->info.suffered, online->info.weight, best->info.objective, best->info.gap, best->info.stop);
    sto_model_free(hindsight ? *hindsight : best);
    if (hindsight) *hindsight = best;
    return STO_OK;
}

sto_status sto_measure_regret(const sto_objective *rounds, const sto_settings *settings, double suffered, double *x,
                              sto_regret *regret, sto_error *error) {
    if (rounds->samples < 1) return STO_FAIL(error, STO_ERROR_SETTING, "regret needs at least one round");
    sto_settings close = *sto_settings_or_defaults(settings);
    if (!close.given.tol) close.tol = USUAL_TOL;
    sto_result result;
    STO_TRY(sto_minimize(rounds, &close, x, &result, error));
    *regret = account(suffered, (double)rounds->samples, result.objective, result.gap, result.stop);
    return STO_OK;
}
