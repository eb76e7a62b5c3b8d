#include <math.h>

#include "message.h"
#include "plot/views.h"
#include "progress.h"
#include "training.h"

static json_t *point_report(const sto_curve_point *point) {
    json_t *report = metrics_report(&point->held_out);
    put(report, "l2", number(point->penalty.l2));
    put(report, "l1", number(point->penalty.l1));
    put(report, "loss_error", number(point->loss_error));
    put(report, "nonzeros", number(point->nonzeros));
    put(report, "short_of_tol", json_integer(point->short_of_tol));
    return report;
}

static json_t *curve_report(const sto_curve *curve) {
    json_t *points = json_array();
    for (int64_t i = 0; i < curve->count; i++) append(points, point_report(&curve->points[i]));
    return points;
}

static void print_curve(const sto_curve *curve) {
    const bool classifies = !isnan(curve->constant.accuracy);
    clear_status();
    printf("%11s %11s %13s %11s %11s %10s\n", "l2", "l1", "held-out loss", "std. error",
           classifies ? "accuracy" : "rmse", "nonzeros");
    for (int64_t i = 0; i < curve->count; i++) {
        const sto_curve_point *point = &curve->points[i];
        printf("%11.4g %11.4g %13.6g %11.2g %11.5g %10.0f%s%s\n", point->penalty.l2, point->penalty.l1,
               point->held_out.loss, point->loss_error, classifies ? point->held_out.accuracy : point->held_out.rmse,
               point->nonzeros, i == curve->best ? "  best" : "", point->short_of_tol > 0 ? "  short of tol" : "");
    }
    putchar('\n');
}

static int tune(const arguments *given) {
    training job = begin_training(given);
    watcher watching = {.stage = ""};
    watch_fits(given->settings, &watching);
    sto_curve *curve;
    sto_model *model;
    MUST_TRAIN(&job, sto_tune(job.data, given->settings, nullptr, 0, &curve, &model, &error));
    char *path = save_fit(&job, model);

    const sto_metrics *best = &curve->points[curve->best].held_out;
    json_t *more = json_object();
    put(more, "folds", json_integer(curve->folds));
    put(more, "holdout", held_out_report(best, &curve->constant));
    if (given->json) {
        put(more, "curve", curve_report(curve));
    } else {
        print_curve(curve);
    }
    if (best->loss > curve->constant.loss) warn("no penalty beats a constant model on the held-out rows");
    const int status = report_fit(&job, model, path, more);
    show_tuning(&job, curve, model, curve_report(curve));
    sto_model_free(model);
    sto_curve_free(curve);
    end_training(&job);
    return status;
}

const command tune_command = {
    .name = "tune",
    .summary = "Choose the penalty by cross-validation, and fit with it",
    .takes_data = true,
    .scope = STO_FOR_FIT | STO_FOR_TUNE | STO_FOR_READ,
    .also = "output standardize trace plot encoding json quiet",
    .except = "l2 l1 keep",
    .run = tune,
};
