#include "training.h"

#include <string.h>
#include <sys/stat.h>

#include "dataset.h"
#include "implied.h"
#include "memory.h"
#include "message.h"
#include "named_values.h"
#include "names.h"
#include "options.h"
#include "output.h"
#include "progress.h"
#include "summary.h"
#include "team.h"

/* ---- Before the fit ---- */

static sto_dataset *read_growing(const arguments *given, const sto_model *start) {
    arguments growing = *given;
    MUST(sto_settings_copy(given->settings, &growing.settings, &error));
    MUST(sto_settings_set(growing.settings, "grow", "true", &error));
    sto_dataset *dataset = read_training_set(&growing, start);
    sto_settings_free(growing.settings);
    return dataset;
}

sto_model *constant_model(const training *job) {
    sto_model *intercepts, *model;
    MUST_TRAIN(job, sto_fit_constant(job->data, job->given->settings, &intercepts, &error));
    sto_model_info info = *sto_model_describe(intercepts);
    info.features = job->data->x.columns;
    info.coef = nullptr;
    MUST(sto_model_new(&info, job->given->settings, &model, &error));
    sto_model_free(intercepts);
    MUST(sto_model_attach(model, job->dataset, &error));
    return model;
}

sto_dataset *read_valid(const training *job, const sto_model *constant) {
    sto_dataset *valid = read_dataset(&(const char *){job->given->valid}, 1, job->given, constant);
    evaluate(constant, valid, &sto_dataset_describe(valid)->data, threads_of(job->given));
    return valid;
}

/* A cache that takes much of the memory cannot count on staying there. */
static void mind_the_disk(const arguments *given) {
    if (setting_of(given->settings, "on_disk").given || !cache_among(given->data, given->data_count)) return;
    struct stat file;
    const int64_t limit = memory_limit(given->settings);
    if (limit == 0 || stat(given->data[0], &file) != 0 || file.st_size / (team() ? team()->team.size : 1) <= limit / 2)
        return;
    MUST(sto_settings_set(given->settings, "on_disk", "true", &error));
}

training begin_training(const arguments *given) {
    if (given->output && leads()) check_output(given);
    mind_the_disk(given);
    training job = {.given = given};
    if (given->init) {
        job.start = load_for_all(given->init, false);
        inherit_settings(given->settings, job.start);
        sto_settings_set_start(given->settings, job.start);
    }
    job.dataset = job.start ? read_growing(given, job.start) : read_training_set(given, nullptr);
    const sto_dataset_info *info = sto_dataset_describe(job.dataset);
    job.data = &info->data;
    char labels[64];
    snprintf(labels, sizeof labels, "the labels are %lld distinct whole numbers", (long long)info->classes);
    choose_loss(given, info->task, labels);
    note_summary(info, setting_of(given->settings, "loss").text);
    const bool inherited = job.start && setting_of(sto_model_settings(job.start), "penalty_scales").given;
    if (given->standardize || inherited) MUST(sto_dataset_standardize(job.dataset, given->settings, &error));
    if (has_named_values(given)) {
        sto_model *named = constant_model(&job);
        set_named_values(given, named);
        sto_model_free(named);
    }
    return job;
}

void end_training(training *job) {
    sto_dataset_free(job->dataset);
    sto_model_free(job->start);
}

/* ---- When it fails ---- */

static void fail_if_about_class(const training *job, const sto_error *error) {
    const sto_dataset_info *info = sto_dataset_describe(job->dataset);
    for (const sto_class_info *each = info->class_info; each < info->class_info + info->classes; each++) {
        char start[48];
        const int length = snprintf(start, sizeof start, "class %.15g ", each->value);
        if (!each->name || strncmp(error->message, start, (size_t)length) != 0) continue;
        fail(exit_status_of(error), "class '%s' %s", each->name, error->message + length);
    }
}

static void fail_if_about_feature(const training *job, const sto_error *error, const char *word) {
    const char *found = strstr(error->message, word);
    if (!found) return;
    const char *number = found + strlen(word);
    char *rest;
    const int64_t feature = strtoll(number, &rest, 10);
    if (rest == number || feature < 0 || feature >= job->data->x.columns) return;
    fail(exit_status_of(error), "%.*s'%s'%s", (int)(number - error->message), error->message,
         feature_name(constant_model(job), feature), rest);
}

void fail_training(const training *job, const sto_error *error) {
    stop_if_interrupted();
    if (error->row < 0 && !is_hearsay(error)) {
        fail_if_about_class(job, error);
        fail_if_about_feature(job, error, "feature ");
        fail_if_about_feature(job, error, "column ");
    }
    fail_on_dataset(job->dataset, error);
}

/* ---- After it ---- */

static int explain_stop(const sto_model *model, const char *path) {
    const sto_model_info *info = sto_model_describe(model);
    const bool epochs_given = setting_of(sto_model_settings(model), "epochs").given;
    if (info->stop == STO_STOP_CANCELLED) {
        warn("interrupted; the best model so far is in %s", path);
        return EXIT_SHORT_OF_TOL;
    }
    if (info->stop == STO_STOP_NO_FINITE_OPTIMUM) {
        warn("there is no finite optimum: the objective falls for ever as the weights grow; add a penalty with --l2");
        return epochs_given ? EXIT_SUCCESS : EXIT_SHORT_OF_TOL;
    }
    if (info->stop != STO_STOP_EPOCH_LIMIT || epochs_given) return EXIT_SUCCESS;
    warn("the model was saved short of --tol after %lld epochs; --epochs allows more", (long long)info->epochs);
    return EXIT_SHORT_OF_TOL;
}

static void put_traffic(json_t *report) {
    put(report, "workers", json_integer(team()->team.size));
    put(report, "rounds", json_integer(team()->rounds));
    put(report, "messages", json_integer(team()->messages));
    put(report, "bytes_sent", json_integer(team()->bytes_sent));
}

char *save_fit(const training *job, sto_model *model) {
    MUST(sto_model_attach(model, job->dataset, &error));
    char *path = model_path(job->given, sto_model_describe(model)->stop == STO_STOP_CANCELLED);
    if (leads()) MUST(sto_model_save(model, path, &error));
    return path;
}

int report_fit(const training *job, const sto_model *model, char *path, json_t *more) {
    json_t *report = fit_report(model);
    put(report, "seconds", number(sto_model_describe(model)->seconds));
    if (team()) put_traffic(report);
    require_memory(json_object_update_new(report, more) == 0);
    print_report(report, job->given->json);
    const int status = explain_stop(model, path);
    free(path);
    return status;
}
