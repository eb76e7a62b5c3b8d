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

sto_status sto_agree_on_terms(sto_link *link, const sto_data *data, const sto_settings *settings, sto_error *error) {
    if (!link) return STO_OK;
    STO_TRY(check_settings(settings, error));
    STO_TRY(sto_link_check_same(link, "their number of features", (double)data->x.columns, error));
    STO_TRY(sto_link_check_same(link, "their number of targets", (double)sto_target_count(data), error));
    STO_TRY(sto_link_check_same(link, "whether their rows are dense or sparse", data->x.row_starts != nullptr, error));
    return sto_link_check_same(link, "their settings or starting model", (double)(sto_hash_of_task(settings) >> 11),
                               error);
}
