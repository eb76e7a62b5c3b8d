#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/numeric.h"

/* Jobs often follow within microseconds, and waking a sleeping thread takes fifty. */
enum { YIELDS_BEFORE_SLEEP = 2000 };

typedef struct worker {
    sto_pool *pool;
    pthread_t thread;
    int index;
} worker;

struct sto_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_llong jobs_posted, shares_done;
    sto_task task; /* NULL tells the workers to leave */
    void *context;
    int parts, size, started;
    sto_watch *watch;
    pid_t process; /* where the workers live */
    worker workers[];
};

static void await(sto_pool *pool, atomic_llong *counter, long long target) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (atomic_load(counter) >= target) return;
        sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    while (atomic_load(counter) < target) pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void await_watching(sto_pool *pool, atomic_llong *counter, long long target) {
    const double started = sto_now();
    while (atomic_load(counter) < target) {
        sto_watch_cancelled(pool->watch);
        if (sto_now() - started < 0.005) {
            sched_yield();
        } else {
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        }
    }
}

static void advance(sto_pool *pool, atomic_llong *counter) {
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(counter, 1);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void run_share(const sto_pool *pool, int index) {
    for (int part = index; part < pool->parts; part += pool->started + 1) pool->task(pool->context, part, pool->parts);
}

static void *work(void *argument) {
    const worker *self = argument;
    sto_pool *pool = self->pool;
    for (long long job = 1;; job++) {
        await(pool, &pool->jobs_posted, job);
        if (!pool->task) return NULL;
        run_share(pool, self->index);
        advance(pool, &pool->shares_done);
    }
}

static void start_workers(sto_pool *pool) {
    pool->process = getpid();
    while (pool->started < pool->size - 1) {
        worker *next = &pool->workers[pool->started];
        *next = (worker){.pool = pool, .index = pool->started + 1};
        if (pthread_create(&next->thread, NULL, work, next) != 0) return;
        pool->started++;
    }
}

sto_status sto_pool_new(int64_t threads, sto_pool **pool, sto_error *error) {
    const int size = threads > 0 ? (int)threads : sto_cpu_count();
    *pool = calloc(1, sizeof **pool + (size_t)size * sizeof(worker));
    if (!*pool) return STO_OUT_OF_MEMORY(error);
    (*pool)->size = size;
    pthread_mutex_init(&(*pool)->lock, NULL);
    pthread_cond_init(&(*pool)->changed, NULL);
    return STO_OK;
}

void sto_pool_free(sto_pool *pool) {
    if (!pool) return;
    if (!pool->started || pool->process == getpid()) {
        pool->task = NULL;
        advance(pool, &pool->jobs_posted);
        for (int i = 0; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
        pthread_cond_destroy(&pool->changed);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}

void sto_pool_set_watch(sto_pool *pool, sto_watch *watch) { pool->watch = watch; }

int sto_pool_size(const sto_pool *pool) { return pool ? pool->size : 1; }

int sto_pool_parts(const sto_pool *pool, double work, double grain) {
    return (int)sto_clamp(work / grain, 1, sto_pool_size(pool));
}

void sto_pool_run(sto_pool *pool, int parts, sto_task task, void *context) {
    const bool shared = pool && parts > 1;
    if (shared && !pool->process) start_workers(pool);
    if (!shared || pool->process != getpid()) {
        for (int part = 0; part < parts; part++) task(context, part, parts);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->parts = parts;
    advance(pool, &pool->jobs_posted);
    run_share(pool, 0);
    (pool->watch && pool->watch->callback ? await_watching : await)(pool, &pool->shares_done,
                                                                    atomic_load(&pool->jobs_posted) * pool->started);
}

typedef struct summing {
    sto_summand summand;
    void *context;
    double values[STO_MOST_SUMMED_PARTS];
} summing;

static void sum_part(void *context, int part, int parts) {
    summing *job = context;
    job->values[part] = job->summand(job->context, part, parts);
}

double sto_pool_sum(sto_pool *pool, int parts, sto_summand summand, void *context) {
    summing job = {summand, context, {0}};
    parts = (int)sto_imin(parts, STO_MOST_SUMMED_PARTS);
    sto_pool_run(pool, parts, sum_part, &job);
    double sum = 0;
    for (int part = 0; part < parts; part++) sum += job.values[part];
    return sum;
}
