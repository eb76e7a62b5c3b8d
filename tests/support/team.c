#include "support/team.h"

#include <pthread.h>

typedef struct meeting {
    pthread_mutex_t lock;
    pthread_cond_t complete;
    int size, arrived, held;
    const void *brought[MOST_WORKERS];
    void (*work)(const sto_team *team, void *context);
    void *context;
} meeting;

typedef struct worker {
    sto_team team;
    meeting *place;
    pthread_t thread;
} worker;

static void wait_for_all(meeting *place) {
    pthread_mutex_lock(&place->lock);
    const int held = place->held;
    if (++place->arrived == place->size) {
        place->arrived = 0;
        place->held++;
        pthread_cond_broadcast(&place->complete);
    }
    while (place->held == held) pthread_cond_wait(&place->complete, &place->lock);
    pthread_mutex_unlock(&place->lock);
}

/* Each worker adds up its own stretch, and writes it for all. */
static int sum(double *values, int64_t count, void *user) {
    const worker *self = user;
    meeting *place = self->place;
    place->brought[self->team.rank] = values;
    wait_for_all(place);
    for (int64_t i = count * self->team.rank / place->size; i < count * (self->team.rank + 1) / place->size; i++) {
        double total = 0;
        for (int rank = 0; rank < place->size; rank++) total += ((const double *)place->brought[rank])[i];
        for (int rank = 0; rank < place->size; rank++) ((double *)place->brought[rank])[i] = total;
    }
    wait_for_all(place);
    return 0;
}

static int gather(const void *own, const int64_t *sizes, void *all, void *user) {
    const worker *self = user;
    meeting *place = self->place;
    place->brought[self->team.rank] = own;
    wait_for_all(place);
    char *next = all;
    for (int rank = 0; rank < place->size; next += sizes[rank++]) {
        if (sizes[rank]) memcpy(next, place->brought[rank], (size_t)sizes[rank]);
    }
    wait_for_all(place);
    return 0;
}

static void *run_worker(void *argument) {
    const worker *self = argument;
    self->place->work(&self->team, self->place->context);
    return nullptr;
}

void run_team(int size, void (*work)(const sto_team *team, void *context), void *context) {
    meeting place = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, size, .work = work, .context = context};
    worker workers[MOST_WORKERS];
    for (int rank = 0; rank < size; rank++) {
        workers[rank] = (worker){.team = {rank, size, sum, gather, &workers[rank]}, .place = &place};
        require(pthread_create(&workers[rank].thread, nullptr, run_worker, &workers[rank]) == 0, "no thread");
    }
    for (int rank = 0; rank < size; rank++) pthread_join(workers[rank].thread, nullptr);
}

typedef struct labelled_row {
    double label;
    int64_t row;
} labelled_row;

static int by_label(const void *left, const void *right) {
    const labelled_row *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label ? 1 : -1) : (a->row > b->row ? 1 : -1);
}

static int64_t *rows_in(const sample *problem, dealing order) {
    labelled_row *sorted = SCRATCH(labelled_row, problem->rows);
    const int64_t stride = classifies(problem->loss) ? 1 : problem->outputs;
    for (int64_t i = 0; i < problem->rows; i++) sorted[i] = (labelled_row){problem->y[i * stride], i};
    if (order == BY_LABEL) qsort(sorted, (size_t)problem->rows, sizeof *sorted, by_label);
    int64_t *rows = SCRATCH(int64_t, problem->rows);
    for (int64_t i = 0; i < problem->rows; i++) rows[i] = sorted[i].row;
    return rows;
}

shard *shards_of(const sample *problem, unsigned layout, const char *words, dealing order, const double *sizes,
                 int count) {
    const int64_t *rows = rows_in(problem, order);
    shard *shards = SCRATCH(shard, count);
    double total = 0, dealt = 0;
    for (int rank = 0; rank < count; rank++) total += sizes[rank];
    for (int64_t rank = 0, begin = 0; rank < count; rank++) {
        const int64_t end = llround((dealt += sizes[rank]) / total * (double)problem->rows);
        const sample own = sample_rows(problem, rows + begin, end - begin);
        shards[rank] = (shard){.data = data_of(&own, layout), .settings = settings_for(problem, words)};
        begin = end;
    }
    return shards;
}

static void fit_own(const sto_team *team, void *context) {
    shard *own = (shard *)context + team->rank;
    sto_model *model;
    sto_settings_set_team(own->settings, team);
    own->status = sto_fit(&own->data, own->settings, &model, &own->error);
    own->model = model;
}

void fit_shards(shard *shards, int count) {
    run_team(count, fit_own, shards);
    for (int rank = 0; rank < count; rank++) keep_model((sto_model *)shards[rank].model);
}
