/* sto_optimizer: one pass over the caller's tensors, shared evenly among threads. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/numeric.h"
#include "base/pool.h"
#include "optim/method.h"
#include "optim/rule.h"
#include "optim/schedule.h"
#include "optim/subnormals.h"

enum {
    BLOCK = 2048,           /* elements: still in the first cache when they are bounded or zeroed */
    THREAD_GRAIN = 1 << 15, /* elements that repay a thread */
    PIECE = 1 << 17,        /* elements: a long step is cut into pieces of at least this many */
    MOST_PIECES = 32,       /* for each thread, so that one whose core is busy with other work takes fewer */
};

/* One tensor's part in the step. */
typedef struct job {
    sto_tensor *tensor;
    const sto_settings *settings;
    const sto_rule_loops *loops;
    sto_rule rule;
    sto_set set;
    int64_t first, count; /* its place among the entries of all the gradients */
} job;

struct sto_optimizer {
    sto_settings *settings;
    const sto_rule_kernels *kernels;
    sto_pool *pool;
    sto_arena arena;
    job *jobs;
    int64_t job_count, job_room, entries;
    double *work; /* for projections */
    int64_t work_room;
    double *squares; /* of the gradient, one sum per thread */
    bool skipping;
};

static sto_solver_id solver_of(const sto_settings *settings) {
    return settings->solver == STO_SOLVER_AUTO ? STO_SOLVER_ADAM : settings->solver;
}

static sto_status check_settings(const sto_settings *settings, sto_error *error) {
    const sto_solver_id solver = solver_of(settings);
    if (solver != STO_SOLVER_SGD && sto_rule_of(settings, solver).id == STO_RULE_SGD) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "solver %s needs more than a gradient: an optimizer takes sgd, momentum, adagrad or adam",
                        sto_choice_name("solver", (int)solver));
    }
    if (settings->schedule >= STO_SCHEDULE_POWER && !settings->given.decay_steps) {
        return STO_FAIL(error, STO_ERROR_SETTING, "schedule %s needs decay_steps, since an optimizer has no epochs",
                        sto_choice_name("schedule", settings->schedule));
    }
    if (sto_average_from(settings) < INT64_MAX) {
        return STO_FAIL(error, STO_ERROR_SETTING, "average is for minimising and fitting: an optimizer only steps");
    }
    return sto_check_method(settings, solver, error);
}

static sto_status equip(sto_optimizer *optimizer, const sto_settings *settings, sto_error *error) {
    optimizer->kernels = STO_PICK_ISA(sto_rule_kernels);
    STO_TRY(sto_settings_copy(settings, &optimizer->settings, error));
    STO_TRY(check_settings(optimizer->settings, error));
    STO_TRY(sto_pool_new(optimizer->settings->threads, &optimizer->pool, error));
    optimizer->squares = STO_NEW(&optimizer->arena, double, sto_pool_size(optimizer->pool));
    return optimizer->squares ? STO_OK : STO_OUT_OF_MEMORY(error);
}

sto_status sto_optimizer_new(const sto_settings *settings, sto_optimizer **optimizer, sto_error *error) {
    *optimizer = calloc(1, sizeof **optimizer);
    if (!*optimizer) return STO_OUT_OF_MEMORY(error);
    const sto_status status = equip(*optimizer, settings, error);
    if (status == STO_OK) return STO_OK;
    sto_optimizer_free(*optimizer);
    *optimizer = nullptr;
    return status;
}

void sto_optimizer_free(sto_optimizer *optimizer) {
    if (!optimizer) return;
    sto_pool_free(optimizer->pool);
    sto_settings_free(optimizer->settings);
    sto_arena_free(&optimizer->arena);
    free(optimizer);
}

sto_settings *sto_optimizer_settings(sto_optimizer *optimizer) { return optimizer->settings; }

void sto_optimizer_set_parallel(sto_optimizer *optimizer, sto_parallel_fn callback, void *user) {
    sto_pool_borrow_threads(optimizer->pool, callback, user);
}

/* ---- Planning a step ---- */

static sto_status check_rows(const sto_tensor *tensor, sto_error *error) {
    if (tensor->size % tensor->row_size != 0) {
        return STO_FAIL(error, STO_ERROR_DATA, "size %lld is not a multiple of row_size %lld", (long long)tensor->size,
                        (long long)tensor->row_size);
    }
    if (tensor->row_count > 0 && !tensor->rows) return STO_FAIL(error, STO_ERROR_DATA, "rows is NULL");
    const int64_t rows = tensor->size / tensor->row_size;
    for (int64_t i = 0; i < tensor->row_count; i++) {
        const int64_t row = tensor->rows[i], least = i ? tensor->rows[i - 1] + 1 : 0;
        if (row >= least && row < rows) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "rows must rise without repeats from 0 to %lld, but rows[%lld] is %lld",
                        (long long)rows - 1, (long long)i, (long long)row);
    }
    return STO_OK;
}

static const char *fault_of(const sto_tensor *tensor) {
    if (tensor->type != STO_FLOAT32 && tensor->type != STO_FLOAT64) return "type is neither float32 nor float64";
    if (tensor->size < 0 || tensor->row_size < 0 || tensor->row_count < 0) return "a size is negative";
    if (tensor->size > 0 && !tensor->values) return "values is NULL";
    if (tensor->rows && tensor->row_size == 0) return "rows is given without row_size";
    if (tensor->steps < 0 || tensor->steps == INT64_MAX) return "steps is out of range";
    return nullptr;
}

static bool projects_whole(const job *j) { return j->set.id != STO_CONSTRAINT_NONE && j->set.id != STO_CONSTRAINT_BOX; }

static sto_status allocate(sto_optimizer *optimizer, const job *j, sto_error *error) {
    sto_tensor *tensor = j->tensor;
    for (int k = 0; k < j->rule.states; k++) {
        if (!tensor->state[k]) tensor->state[k] = sto_arena_alloc(&optimizer->arena, tensor->size, j->loops->width);
        if (!tensor->state[k]) return STO_OUT_OF_MEMORY(error);
    }
    if (!projects_whole(j) || tensor->size <= optimizer->work_room) return STO_OK;
    double *work = sto_arena_alloc(&optimizer->arena, tensor->size, 2 * sizeof *work);
    if (!work) return STO_OUT_OF_MEMORY(error);
    optimizer->work = work;
    optimizer->work_room = tensor->size;
    return STO_OK;
}

static sto_status add_job(sto_optimizer *optimizer, sto_tensor *tensor, sto_error *error) {
    const char *fault = fault_of(tensor);
    if (fault) return STO_FAIL(error, STO_ERROR_DATA, "%s", fault);
    if (tensor->row_size > 0) STO_TRY(check_rows(tensor, error));
    const sto_settings *settings = tensor->settings ? tensor->settings : optimizer->settings;
    job *j = &optimizer->jobs[optimizer->job_count];
    if (optimizer->job_count == 0 || j[-1].settings != settings) STO_TRY(check_settings(settings, error));
    *j = (job){.tensor = tensor,
               .settings = settings,
               .loops = &optimizer->kernels->of[tensor->type],
               .rule = sto_rule_of(settings, solver_of(settings)),
               .set = sto_set_of(settings),
               .first = optimizer->entries,
               .count = tensor->row_size ? tensor->row_count * tensor->row_size : tensor->size};
    STO_TRY(sto_set_check(&j->set, tensor->size, error));
    optimizer->job_count++;
    optimizer->entries += j->count;
    return allocate(optimizer, j, error);
}

static sto_status plan(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count, bool idle_too, sto_error *error) {
    if (count > optimizer->job_room) {
        job *jobs = sto_arena_alloc(&optimizer->arena, count, 2 * sizeof *jobs);
        if (!jobs) return STO_OUT_OF_MEMORY(error);
        optimizer->jobs = jobs;
        optimizer->job_room = 2 * count;
    }
    optimizer->job_count = optimizer->entries = 0;
    for (int64_t i = 0; i < count; i++) {
        sto_error cause;
        const sto_status status = tensors[i].gradient || idle_too ? add_job(optimizer, &tensors[i], &cause) : STO_OK;
        if (status != STO_OK) return STO_FAIL(error, status, "tensor %lld: %s", (long long)i, cause.message);
    }
    return STO_OK;
}

sto_status sto_optimizer_prepare(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count, sto_error *error) {
    return plan(optimizer, tensors, count, true, error);
}

static sto_status set_step(job *j, double gradient_scale, sto_error *error) {
    sto_schedule schedule = sto_schedule_of(j->settings, solver_of(j->settings), 0);
    if (!j->settings->given.step) schedule.step = j->rule.id == STO_RULE_ADAGRAD ? 0.01 : 0.001;
    double step;
    STO_TRY(sto_schedule_at(&schedule, j->tensor->steps + 1, &step, error));
    sto_rule_set_step(&j->rule, step, j->tensor->steps + 1);
    j->rule.gradient_scale *= gradient_scale;
    return STO_OK;
}

/* ---- Taking it ---- */

/* The entries of one gradient that fall to a thread. */
static sto_span share_of(const sto_optimizer *optimizer, const job *j, int part, int parts) {
    const sto_span all = sto_share(optimizer->entries, part, parts);
    return (sto_span){sto_imax(all.begin - j->first, 0), sto_imin(all.end - j->first, j->count)};
}

static void *gradient_at(const job *j, int64_t entry) {
    return (char *)j->tensor->gradient + (size_t)entry * j->loops->width;
}

static sto_slice slice_of(const job *j) {
    sto_slice slice = {.size = j->tensor->size, .x = j->tensor->values};
    for (int k = 0; k < j->rule.states; k++) slice.state[k] = j->tensor->state[k];
    return slice;
}

/* Steps `size` parameters from `place` by the gradient's entries from `entry`. */
static void step_block(const job *j, int64_t place, int64_t entry, int64_t size) {
    const sto_slice whole = slice_of(j);
    sto_slice block = sto_slice_part(&whole, place, size, j->loops->width);
    block.gradient = gradient_at(j, entry);
    j->loops->update(&j->rule, &block);
    if (j->set.id != STO_CONSTRAINT_BOX) return;
    double work[BLOCK];
    const sto_set box = sto_box_from(&j->set, place, size);
    sto_rule_project(j->loops, &j->rule, &block, &box, work, nullptr);
}

static void step_entries(const job *j, sto_span entries, bool skipping) {
    const int64_t row_size = j->tensor->row_size;
    for (int64_t entry = entries.begin, size = 0; entry < entries.end; entry += size) {
        int64_t place = entry;
        size = sto_imin(BLOCK, entries.end - entry);
        if (row_size > 0) {
            place = j->tensor->rows[entry / row_size] * row_size + entry % row_size;
            size = sto_imin(size, row_size - entry % row_size);
        }
        if (!skipping) step_block(j, place, entry, size);
        if (j->settings->zero_gradient) memset(gradient_at(j, entry), 0, (size_t)size * j->loops->width);
    }
}

static void step_share(void *context, int part, int parts) {
    const sto_optimizer *optimizer = context;
    const sto_float_mode mode = sto_flush_subnormals();
    for (const job *j = optimizer->jobs; j < optimizer->jobs + optimizer->job_count; j++) {
        step_entries(j, share_of(optimizer, j, part, parts), optimizer->skipping);
    }
    sto_set_float_mode(mode);
}

static void measure_share(void *context, int part, int parts) {
    const sto_optimizer *optimizer = context;
    const sto_float_mode mode = sto_flush_subnormals();
    double sum = 0;
    for (const job *j = optimizer->jobs; j < optimizer->jobs + optimizer->job_count; j++) {
        const sto_span span = share_of(optimizer, j, part, parts);
        if (span.begin >= span.end) continue;
        const double squares = j->loops->sum_squares(gradient_at(j, span.begin), span.end - span.begin);
        sum += sto_square(j->rule.gradient_scale) * squares;
    }
    optimizer->squares[part] = sum;
    sto_set_float_mode(mode);
}

static double gradient_norm(sto_optimizer *optimizer, int parts) {
    sto_pool_run(optimizer->pool, parts, measure_share, optimizer);
    double sum = 0;
    for (int part = 0; part < parts; part++) sum += optimizer->squares[part];
    return sqrt(sum);
}

static sto_status take_step(sto_optimizer *optimizer, int parts, double gradient_scale, sto_error *error) {
    job *jobs = optimizer->jobs;
    for (int64_t i = 0; i < optimizer->job_count; i++) STO_TRY(set_step(&jobs[i], gradient_scale, error));
    const int pieces = (int)sto_clamp((double)optimizer->entries / parts / PIECE, 1, MOST_PIECES);
    sto_pool_run(optimizer->pool, parts * pieces, step_share, optimizer);
    if (optimizer->skipping) return STO_OK;
    for (int64_t i = 0; i < optimizer->job_count; i++) jobs[i].tensor->steps++;
    for (const job *j = jobs; j < jobs + optimizer->job_count; j++) {
        if (!projects_whole(j) || j->tensor->size == 0) continue;
        const sto_slice whole = slice_of(j);
        STO_TRY(sto_rule_project(j->loops, &j->rule, &whole, &j->set, optimizer->work, error));
    }
    return STO_OK;
}

sto_status sto_optimizer_step(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count, sto_step_info *info,
                              sto_error *error) {
    STO_TRY(plan(optimizer, tensors, count, false, error));
    const sto_settings *settings = optimizer->settings;
    const int parts = sto_pool_parts(optimizer->pool, (double)optimizer->entries, THREAD_GRAIN);
    const bool measured = settings->given.clip_norm || settings->skip_nonfinite;
    const double norm = measured && optimizer->job_count ? gradient_norm(optimizer, parts) : 0;
    optimizer->skipping = !isfinite(norm);
    if (optimizer->skipping && !settings->skip_nonfinite) {
        return STO_FAIL(error, STO_ERROR_DIVERGED, "the gradient holds NaN or infinity, so clip_norm cannot scale it");
    }
    if (info) *info = (sto_step_info){.skipped = optimizer->skipping, .gradient_norm = measured ? norm : NAN};
    if (optimizer->job_count == 0) return STO_OK;
    return take_step(optimizer, parts, norm > settings->clip_norm ? settings->clip_norm / norm : 1, error);
}
