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

/* A yield to another library's spinning thread gives the core away for milliseconds. */
static constexpr double SECONDS_BEFORE_YIELD = 5e-5;

/* Member 0 is the caller's thread. Each has first call on every size-th part, whose data its cache may still hold. */
typedef struct member {
    sto_pool *pool;
    pthread_t thread;
    atomic_int next_part;
} member;

struct sto_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_llong jobs_posted;
    atomic_llong idle; /* size, less the workers that are looking at the job */
    atomic_bool open;  /* whether a worker may begin to; one that wakes too late is not waited for */
    atomic_bool leaving;
    sto_task task;
    void *context;
    int parts, size, started;
    sto_watch *watch;
    sto_parallel_fn lender; /* of threads, which stand in for the workers; or null */
    void *lender_user;
    pid_t process; /* where the workers live */
    member members[];
};

static void await(sto_pool *pool, atomic_llong *counter, long long target) {
    for (const double end = sto_now() + SECONDS_BEFORE_YIELD; sto_now() < end;) {
        if (atomic_load(counter) >= target) return;
    }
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
            nanosleep(&(struct timespec){.tv_nsec = 200000}, nullptr);
        }
    }
}

static void advance(sto_pool *pool, atomic_llong *counter) {
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(counter, 1);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

/* Runs a member's own parts, and then those that the others have not begun. */
static void run_parts(sto_pool *pool, int index) {
    for (int turn = 0; turn < pool->size; turn++) {
        atomic_int *next = &pool->members[(index + turn) % pool->size].next_part;
        while (atomic_load(next) < pool->parts) {
            const int part = atomic_fetch_add(next, pool->size);
            if (part < pool->parts) pool->task(pool->context, part, pool->parts);
        }
    }
}

static void *work(void *argument) {
    const member *self = argument;
    sto_pool *pool = self->pool;
    for (long long seen = 0;;) {
        await(pool, &pool->jobs_posted, seen + 1);
        seen = atomic_load(&pool->jobs_posted);
        if (atomic_load(&pool->leaving)) return nullptr;
        atomic_fetch_sub(&pool->idle, 1);
        if (atomic_load(&pool->open)) run_parts(pool, (int)(self - pool->members));
        advance(pool, &pool->idle);
    }
}

static void start_workers(sto_pool *pool) {
    pool->process = getpid();
    while (pool->started < pool->size - 1) {
        member *next = &pool->members[pool->started + 1];
        next->pool = pool;
        if (pthread_create(&next->thread, nullptr, work, next) != 0) return;
        pool->started++;
    }
}

sto_status sto_pool_new(int64_t threads, sto_pool **pool, sto_error *error) {
    const int size = threads > 0 ? (int)threads : sto_cpu_count();
    *pool = calloc(1, sizeof **pool + (size_t)size * sizeof(member));
    if (!*pool) return STO_OUT_OF_MEMORY(error);
    (*pool)->size = size;
    atomic_init(&(*pool)->idle, size);
    pthread_mutex_init(&(*pool)->lock, nullptr);
    pthread_cond_init(&(*pool)->changed, nullptr);
    return STO_OK;
}

void sto_pool_free(sto_pool *pool) {
    if (!pool) return;
    if (!pool->started || pool->process == getpid()) {
        atomic_store(&pool->leaving, true);
        advance(pool, &pool->jobs_posted);
        for (int i = 1; i <= pool->started; i++) pthread_join(pool->members[i].thread, nullptr);
        pthread_cond_destroy(&pool->changed);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}

void sto_pool_set_watch(sto_pool *pool, sto_watch *watch) { pool->watch = watch; }

void sto_pool_borrow_threads(sto_pool *pool, sto_parallel_fn lender, void *user) {
    pool->lender = lender;
    pool->lender_user = user;
}

int sto_pool_size(const sto_pool *pool) { return pool ? pool->size : 1; }

int sto_pool_parts(const sto_pool *pool, double work, double grain) {
    return (int)sto_clamp(work / grain, 1, sto_pool_size(pool));
}

static void stand_in(int64_t begin, int64_t end, void *pool) {
    if (begin < end) run_parts(pool, (int)begin);
}

static void run_with_workers(sto_pool *pool) {
    atomic_store(&pool->members[0].next_part, pool->size);
    atomic_store(&pool->open, true);
    advance(pool, &pool->jobs_posted);
    pool->task(pool->context, 0, pool->parts);
    run_parts(pool, 0);
    atomic_store(&pool->open, false);
    (pool->watch && pool->watch->callback ? await_watching : await)(pool, &pool->idle, pool->size);
}

void sto_pool_run(sto_pool *pool, int parts, sto_task task, void *context) {
    const bool shared = sto_pool_size(pool) > 1 && parts > 1;
    if (shared && !pool->lender && !pool->process) start_workers(pool);
    if (!shared || (!pool->lender && pool->process != getpid())) {
        for (int part = 0; part < parts; part++) task(context, part, parts);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->parts = parts;
    for (int i = 0; i < pool->size; i++) atomic_store(&pool->members[i].next_part, i);
    if (pool->lender) {
        pool->lender(sto_imin(parts, pool->size), stand_in, pool, pool->lender_user);
    } else {
        run_with_workers(pool);
    }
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
    summing job = {summand, context, {}};
    parts = (int)sto_imin(parts, STO_MOST_SUMMED_PARTS);
    sto_pool_run(pool, parts, sum_part, &job);
    double sum = 0;
    for (int part = 0; part < parts; part++) sum += job.values[part];
    return sum;
}
