#include "linear/team/terms.h"

#include "base/error.h"
#include "linear/resume.h"

static sto_status check_settings(const sto_settings *settings, sto_error *error) {
    if (settings->loss == STO_LOSS_HINGE || settings->loss == STO_LOSS_QUANTILE) {
        return STO_FAIL(error, STO_ERROR_SETTING, "several workers need a smooth loss, which %s is not: use %s",
                        sto_choice_name("loss", settings->loss),
                        settings->loss == STO_LOSS_HINGE ? "squared_hinge" : "huber");
    }
    if (settings->solver != STO_SOLVER_AUTO) {
        return STO_FAIL(error, STO_ERROR_SETTING, "%s steps through the rows one by one, so several workers need auto",
                        sto_choice_name("solver", settings->solver));
    }
    if (!settings->constraint && !settings->own_projection) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "several workers can keep to lower and upper, but not to a constraint");
}

static sto_status check_same(sto_link *link, const char *what, double value, sto_error *error) {
    const double *each = sto_link_each(link, value);
    STO_TRY(sto_link_status(link, error));
    for (int64_t rank = 1; rank < sto_link_size(link); rank++) {
        if (each[rank] == each[0]) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "workers 0 and %lld differ in %s", (long long)rank, what);
    }
    return STO_OK;
}

sto_status sto_agree_on_terms(sto_link *link, const sto_data *data, const sto_settings *settings, sto_error *error) {
    if (!link) return STO_OK;
    STO_TRY(check_settings(settings, error));
    STO_TRY(check_same(link, "their number of features", (double)data->x.columns, error));
    STO_TRY(check_same(link, "their number of targets", (double)sto_target_count(data), error));
    STO_TRY(check_same(link, "whether their rows are dense or sparse", data->x.row_starts != NULL, error));
    return check_same(link, "their settings or starting model", (double)(sto_hash_of_task(settings) >> 11), error);
}
