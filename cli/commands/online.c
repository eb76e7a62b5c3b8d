#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "dataset.h"
#include "implied.h"
#include "input.h"
#include "message.h"
#include "named_values.h"
#include "online/pupil.h"
#include "online/worker.h"
#include "options.h"
#include "output.h"
#include "plot/views.h"
#include "progress.h"
#include "summary.h"
#include "text.h"

typedef struct run {
    const arguments *given;
    int64_t checkpoint_every;
    bool resumes;
    sto_model *earlier; /* from --resume or --init, or null */
    sto_dataset *cache;
    sto_source *sources;
    sto_stream *stream;
    sto_online *online;
    int64_t features;  /* in the last block that was learned */
    int64_t saved_at;  /* the stream's position at the last checkpoint, or where it began */
    sto_error failure; /* of the reading */
} run;

static atomic_int caught_signal;

static void on_signal(int signal_number) {
    caught_signal = signal_number;
    stop_reading();
}

/* The first signal stops at a whole row, and the second at once. */
static void catch_signals() {
    allow_stop_reading();
    catch_stop_signals(on_signal);
    signal(SIGPIPE, SIG_IGN);
}

/* ---- Starting ---- */

static void check_options(const arguments *given) {
    if (given->proba && !given->predictions) fail(EXIT_USAGE, "--proba needs --predictions");
    if (given->resume && wants_regret(given)) fail(EXIT_USAGE, "--regret needs every row, so it cannot --resume");
    if (!wants_regret(given) &&
        (setting_of(given->settings, "epochs").given || setting_of(given->settings, "tol").given)) {
        fail(EXIT_USAGE, "online makes one pass, so --epochs and --tol apply only to the solves of --regret");
    }
    check_output(given);
    if (!given->predictions || strcmp(given->predictions, "-") == 0) return;
    check_extra_output("--predictions", given->predictions, given, (const char *[]){given->output, given->init}, 2);
}

static bool same_value(sto_setting_value a, sto_setting_value b) {
    if (a.text && b.text) return strcmp(a.text, b.text) == 0;
    if (a.count != b.count) return false;
    return a.count ? memcmp(a.array, b.array, (size_t)a.count * sizeof *a.array) == 0 : a.number == b.number;
}

/* The first option of the model or the method that differs from the learner's, or null. */
static const char *changed_setting(const sto_settings *given, const sto_online *online) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        const sto_setting_value value = setting_of(given, info->name);
        if (!value.given || !(info->scope & STO_FOR_FIT) || (info->scope & STO_FOR_READ)) continue;
        if (!same_value(value, setting_of(sto_online_settings(online), info->name))) return info->name;
    }
    return nullptr;
}

/* --init goes on with the earlier learner if it can, and otherwise starts a new one from its weights. */
static void restore(run *job, const char *path) {
    const arguments *given = job->given;
    MUST(sto_stream_restore(job->stream, path, job->resumes, &job->online, &error));
    job->saved_at = sto_stream_describe(job->stream).position;
    if (job->resumes && !job->online) fail(EXIT_FAILURE, "%s is not a checkpoint; start from it with --init", path);
    if (!job->online) return;
    set_named_values(given, job->earlier);
    const char *changed = changed_setting(given->settings, job->online);
    if (changed && job->resumes)
        fail(EXIT_USAGE, "%s differs from that in %s; to change it, use --init", changed, path);
    if (job->resumes) {
        note(job->saved_at > 0 ? "Resuming %s after row %lld of the data"
                               : "Resuming %s with new data, from its row %lld",
             path, (long long)(job->saved_at > 0 ? job->saved_at : 1));
    }
    if (!changed && !wants_regret(given)) return;
    sto_online_free(job->online);
    job->online = nullptr;
}

static void open_stream(run *job) {
    const arguments *given = job->given;
    job->resumes = given->resume && access(given->output, F_OK) == 0;
    if (given->resume && !job->resumes)
        note("There is no %s yet, so this run starts from the first row", given->output);
    const char *earlier = job->resumes ? given->output : given->init;
    if (earlier) {
        MUST(sto_model_load(earlier, &job->earlier, &error));
        inherit_settings(given->settings, job->earlier);
    }
    if (cache_among(given->data, given->data_count)) {
        job->cache = open_cache(given->data[0], given, job->earlier);
        MUST(sto_stream_of(job->cache, given->settings, &job->stream, &error));
    } else {
        job->sources = open_sources(given->data, given->data_count, given->encoding);
        MUST(sto_stream_open(job->sources, given->data_count, given->settings, job->earlier, &job->stream, &error));
    }
    if (earlier) restore(job, earlier);
}

static void choose_stream_loss(run *job) {
    const sto_stream_info info = sto_stream_describe(job->stream);
    choose_loss(job->given, info.task, "the labels so far are a few whole numbers");
    note("Learning with the %s loss", setting_of(job->given->settings, "loss").text);
    note_columns(info.column_info, info.columns);
}

/* Names in options such as --lower age=0 are found in a model that has learned nothing. */
static void name_values(const run *job) {
    sto_online *blank;
    sto_model *named;
    MUST(sto_online_new(job->given->settings, &blank, &error));
    MUST(sto_stream_model(job->stream, blank, &named, &error));
    set_named_values(job->given, named);
    sto_model_free(named);
    sto_online_free(blank);
}

static void new_learner(run *job) {
    const arguments *given = job->given;
    choose_stream_loss(job);
    if (has_named_values(given)) name_values(job);
    sto_settings_set_start(given->settings, job->earlier);
    MUST(sto_online_new(given->settings, &job->online, &error));
}

/* ---- Running ---- */

/* Blocks end wherever progress is noted or a checkpoint is due. Returns false when there are no more. */
static bool read_block(run *job, sto_stream_block *block) {
    const int64_t position = sto_stream_describe(job->stream).position;
    const int64_t to_milestone = next_milestone(position) - position;
    const int64_t to_checkpoint = job->checkpoint_every - position % job->checkpoint_every;
    if (reading_stopped()) return false;
    const int64_t most = to_milestone < to_checkpoint ? to_milestone : to_checkpoint;
    return sto_stream_next(job->stream, most, block, &job->failure) == STO_OK && block->data.x.rows > 0;
}

static void save(run *job, const char *path) {
    sto_error error;
    if (sto_stream_save(job->stream, job->online, path, &error) != STO_OK) fail_on_stream(job->features, &error);
    job->saved_at = sto_stream_describe(job->stream).position;
}

/* The learner takes each block while this thread reads the next. */
static void learn_blocks(run *job, pupil *learner, sto_stream_block block) {
    worker *helper = new_worker(take_lesson, learner, threads_of(job->given) != 1);
    do {
        await_turn(helper);
        job->features = block.data.x.columns;
        set_lesson(learner, job->stream, &block);
        start_turn(helper);
        if (learner->position % job->checkpoint_every != 0) continue;
        await_turn(helper);
        save(job, job->given->output);
    } while (read_block(job, &block));
    free_worker(helper);
}

/* ---- Ending ---- */

static void report(const run *job, pupil *learner, bool ended) {
    const arguments *given = job->given;
    sto_read_counts counts = sto_stream_describe(job->stream).counts;
    report_left_out(&counts);
    json_t *figures = final_report(learner, ended);
    put(figures, "skipped", json_integer(counts.skipped));
    if (given->json || learner->predictions != stdout) {
        print_report(figures, given->json);
    } else {
        json_decref(figures);
    }
}

static void end_run(run *job) {
    sto_online_free(job->online);
    sto_stream_free(job->stream);
    if (job->sources) close_sources(job->sources, job->given->data_count);
    sto_dataset_free(job->cache);
    sto_model_free(job->earlier);
}

static void save_last(run *job, bool cut_short) {
    const arguments *given = job->given;
    const long long position = sto_stream_describe(job->stream).position;
    const bool chained = given->init && is_same_file(given->init, given->output);
    char *path = model_path(given, cut_short && !chained);
    if (position != job->saved_at) save(job, path);
    if (strcmp(path, given->output) != 0) {
        warn("stopped after row %lld, so %s is as it was; rename %s to resume", position, given->output, path);
    } else if (cut_short) {
        note("Saved %s after row %lld; --resume goes on from there", path, position);
    }
    free(path);
}

static void finish(run *job, pupil *learner) {
    const arguments *given = job->given;
    const bool learned = sto_online_describe(job->online)->rows > 0, stopped = reading_stopped();
    if (learned) save_last(job, stopped || job->failure.status != STO_OK);
    if (learner->write_failure)
        fail(EXIT_FAILURE, "cannot write the predictions: %s", strerror(learner->write_failure));
    if (!stopped && job->failure.status != STO_OK) fail_with(&job->failure);
    if (!stopped && !learned) fail(EXIT_FAILURE, "no row has a label and a weight above zero, so there is no model");
    report(job, learner, !stopped);
    show_stream(given, learner->history);
}

static int online(const arguments *given) {
    run job = {.given = given, .checkpoint_every = checkpoint_interval(given)};
    check_options(given);

    open_stream(&job);
    catch_signals();
    sto_stream_block block;
    const bool any = read_block(&job, &block);
    if (!any && !job.online && !caught_signal) fail_with(&job.failure);
    if (any && !job.online) new_learner(&job);
    if (job.online) {
        pupil learner = new_pupil(given, job.online, job.resumes);
        if (any) learn_blocks(&job, &learner, block);
        finish(&job, &learner);
        free_pupil(&learner);
    }
    end_run(&job);
    flush_output();
    if (caught_signal) raise(caught_signal);
    return EXIT_SUCCESS;
}

const command online_command = {
    .name = "online",
    .summary = "Predict, then learn, row by row",
    .takes_data = true,
    .scope = STO_FOR_FIT | STO_FOR_READ | STO_FOR_ONLINE,
    .also = "output init resume checkpoint_every predictions proba trace plot encoding json quiet",
    .except = "keep memory_limit on_disk classes class_weights balanced batch sampling epoch_steps "
              "average average_from line_search count_seen",
    .run = online,
};
