#include "dataset.h"
#include "message.h"
#include "options.h"
#include "plot/views.h"
#include "progress.h"
#include "team.h"
#include "team_metrics.h"
#include "text.h"
#include "training.h"

static double holdout_share(const arguments *given) {
    double share = 0;
    if (given->holdout && !(parse_number(given->holdout, &share) && share > 0 && share < 1)) {
        fail(EXIT_USAGE, "--holdout must be between 0 and 1, such as 0.2, not '%s'", given->holdout);
    }
    if (!given->holdout && setting_of(given->settings, "ordered").given) fail(EXIT_USAGE, "--ordered needs --holdout");
    return share;
}

static sto_model *fit(const training *job, const sto_data *data, watcher watching) {
    sto_model *model;
    watch_fits(job->given->settings, &watching);
    MUST_TRAIN(job, sto_fit(data, job->given->settings, &model, &error));
    sto_settings_set_progress(job->given->settings, nullptr, nullptr);
    return model;
}

/* `held_out` is some or all of `dataset`. */
static json_t *score(const sto_model *model, const sto_model *constant, const sto_dataset *dataset,
                     const sto_data *held_out, int64_t threads) {
    const bool shared = team() && held_out->subset;
    const sto_metrics metrics =
        shared ? evaluate_together(model, held_out, threads) : evaluate(model, dataset, held_out, threads);
    const sto_metrics baseline =
        shared ? evaluate_together(constant, held_out, threads) : evaluate(constant, dataset, held_out, threads);
    if (metrics.loss > baseline.loss) {
        warn(
            "the held-out loss, %.6g, is worse than a constant model's, %.6g; 'stochopt tune' chooses a better penalty",
            metrics.loss, baseline.loss);
    }
    json_t *report = held_out_report(&metrics, &baseline);
    put(report, "rows", json_integer(held_out->subset ? team_total(held_out->subset_size) : held_out->x.rows));
    return report;
}

static json_t *score_holdout(const training *job, double share) {
    const sto_settings *settings = job->given->settings;
    int64_t *rows = allocate(job->data->x.rows, sizeof *rows);
    sto_split split;
    sto_model *constant;
    MUST_TRAIN(job, sto_holdout(job->data, settings, share, rows, &split, &error));
    sto_model *model = fit(job, &split.training, (watcher){.stage = "holdout  "});
    stop_if_interrupted();
    MUST_TRAIN(job, sto_fit_constant(&split.training, settings, &constant, &error));
    json_t *report = score(model, constant, job->dataset, &split.held_out, threads_of(job->given));
    sto_model_free(constant);
    sto_model_free(model);
    free(rows);
    return report;
}

/* Returns null if there is none to go on from. */
static sto_model *load_checkpoint(const arguments *given) {
    if (!given->resume) return nullptr;
    sto_model *checkpoint = load_for_all(given->output, true);
    if (!checkpoint) {
        note("There is no %s yet, so this run starts from the first epoch", given->output);
        return nullptr;
    }
    note("Resuming %s after epoch %lld", given->output, (long long)sto_model_describe(checkpoint)->epochs);
    return checkpoint;
}

/* The state is always kept, since a signal may come at any time. */
static sto_model *fit_all_rows(const training *job, const sto_model *checkpoint, watcher watching) {
    sto_settings *settings = job->given->settings;
    MUST(sto_settings_set(settings, "keep_state", "true", &error));
    if (checkpoint) {
        MUST(sto_settings_set(settings, "resume", "true", &error));
        sto_settings_set_start(settings, checkpoint);
    }
    watching.dataset = job->dataset;
    watching.checkpoint = job->given->output;
    return fit(job, job->data, watching);
}

static int train(const arguments *given) {
    const double share = holdout_share(given);
    watcher watching = {.stage = "", .threads = threads_of(given), .checkpoint_every = checkpoint_interval(given)};
    if (!leads()) watching.checkpoint_every = 0;
    sto_model *checkpoint = load_checkpoint(given);
    training job = begin_training(given);
    sto_model *constant = given->valid ? constant_model(&job) : nullptr;
    sto_dataset *valid = constant && leads() ? read_valid(&job, constant) : nullptr;
    const sto_data *valid_data = valid ? &sto_dataset_describe(valid)->data : nullptr;
    check_on_team();

    json_t *scores = json_object();
    if (given->holdout) put(scores, "holdout", score_holdout(&job, share));
    watching.valid = given->quiet ? nullptr : valid_data;
    sto_model *model = fit_all_rows(&job, checkpoint, watching);
    if (valid) put(scores, "valid", score(model, constant, valid, valid_data, threads_of(given)));
    const int status = report_fit(&job, model, save_fit(&job, model), scores);
    show_fit(&job, model);
    sto_model_free(model);

    sto_dataset_free(valid);
    sto_model_free(constant);
    sto_model_free(checkpoint);
    end_training(&job);
    return status;
}

const command train_command = {
    .name = "train",
    .summary = "Fit a model",
    .takes_data = true,
    .scope = STO_FOR_FIT | STO_FOR_READ,
    .also = "output holdout ordered valid init resume checkpoint_every standardize trace plot encoding json quiet",
    .except = "keep",
    .run = train,
};
