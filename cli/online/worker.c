#include "online/worker.h"

#include <pthread.h>

#include "message.h"

typedef enum phase { IDLE, BUSY, DISMISSED } phase;

struct worker {
    void (*task)(void *context);
    void *context;
    bool threaded;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    phase now;
};

static void enter(worker *helper, phase next) {
    pthread_mutex_lock(&helper->lock);
    helper->now = next;
    pthread_mutex_unlock(&helper->lock);
    pthread_cond_broadcast(&helper->changed);
}

static phase wait_out(worker *helper, phase passing) {
    pthread_mutex_lock(&helper->lock);
    while (helper->now == passing) pthread_cond_wait(&helper->changed, &helper->lock);
    const phase next = helper->now;
    pthread_mutex_unlock(&helper->lock);
    return next;
}

static void *serve(void *user) {
    worker *helper = user;
    while (wait_out(helper, IDLE) == BUSY) {
        helper->task(helper->context);
        enter(helper, IDLE);
    }
    return nullptr;
}

worker *new_worker(void (*task)(void *context), void *context, bool threaded) {
    worker *helper = allocate(1, sizeof *helper);
    *helper = (worker){task, context, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    helper->threaded = threaded && pthread_create(&helper->thread, nullptr, serve, helper) == 0;
    return helper;
}

void start_turn(worker *helper) { helper->threaded ? enter(helper, BUSY) : helper->task(helper->context); }

void await_turn(worker *helper) { wait_out(helper, BUSY); }

void free_worker(worker *helper) {
    await_turn(helper);
    enter(helper, DISMISSED);
    if (helper->threaded) pthread_join(helper->thread, nullptr);
    free(helper);
}
