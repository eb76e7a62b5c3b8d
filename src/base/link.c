#include "base/link.h"

#include <string.h>

#include "base/error.h"
#include "base/numeric.h"

/* A roll call has room for a short sum, so that most need one message. */
enum { FAILED, CANCELLED, TOPIC, TOPIC_SQUARED, CARRIED, ROLL_CALL = 16 };
enum { CLOSING = -1, TOPICS = 8191 };

static void sever(sto_link *link) {
    link->broken = true;
    if (link->watch) atomic_store(&link->watch->cancelled, true);
}

static bool delivered(sto_link *link, int result) {
    if (result == 0) return true;
    sto_error_set(&link->failure, STO_ERROR_CALLBACK, "the workers could not communicate");
    sever(link);
    return false;
}

static bool add_up(sto_link *link, double *values, int64_t count) {
    return delivered(link, link->team->sum(values, count, link->team->user));
}

/* Tells everyone the error of the first worker that has one. It allocates nothing, since memory may be the cause. */
static void share_failure(sto_link *link, const sto_error *own) {
    enum { LENGTH = sizeof own->message };
    double spelled[LENGTH + 1] = {};
    long long rank = -1;
    while (spelled[LENGTH] == STO_OK) {
        const bool speaks = ++rank == link->team->rank && own;
        for (int i = 0; speaks && own->message[i]; i++) spelled[i] = (unsigned char)own->message[i];
        if (speaks) spelled[LENGTH] = own->status;
        if (!add_up(link, spelled, LENGTH + 1)) return;
    }
    char message[LENGTH];
    for (int i = 0; i < LENGTH; i++) message[i] = (char)(unsigned char)spelled[i];
    sto_error_set(&link->failure, (sto_status)spelled[LENGTH], "worker %lld: %s", rank, message);
    link->failure.cause = (int)strcspn(link->failure.message, ":") + 2;
    sever(link);
}

/* Sums the values if they are few. Returns whether all is well. */
static bool call_roll(sto_link *link, double *values, int64_t count, const sto_error *failure) {
    if (link->broken) return false;
    const double topic = (double)(count % TOPICS);
    double roll[ROLL_CALL] = {failure != nullptr, link->watch && link->watch->wants_to_cancel, topic, topic * topic};
    const size_t carried = count > 0 && count <= ROLL_CALL - CARRIED ? (size_t)count * sizeof *values : 0;
    if (carried) memcpy(roll + CARRIED, values, carried);
    if (!add_up(link, roll, ROLL_CALL)) return false;
    if (roll[FAILED] > 0) {
        share_failure(link, failure);
    } else if (sto_square(roll[TOPIC]) != (double)link->team->size * roll[TOPIC_SQUARED]) {
        sto_error_set(&link->failure, STO_ERROR_CALLBACK, "the workers are out of step: all must make the same call");
        sever(link);
    } else if (carried) {
        memcpy(values, roll + CARRIED, carried);
    }
    if (roll[CANCELLED] > 0 && link->watch) atomic_store(&link->watch->cancelled, true);
    return !link->broken;
}

sto_status sto_link_open(const sto_team *team, sto_link *storage, sto_link **link, sto_error *error) {
    *link = nullptr;
    if (!team) return STO_OK;
    if (team->rank < 0 || team->rank >= team->size || !team->sum || !team->gather) {
        return STO_FAIL(error, STO_ERROR_SETTING, "a team needs both callbacks, and a rank from 0 to below its size");
    }
    *storage = (sto_link){.team = team};
    storage->slots = STO_NEW(&storage->arena, double, team->size);
    storage->sizes = STO_NEW(&storage->arena, int64_t, team->size);
    *link = storage;
    return storage->arena.failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

sto_status sto_link_close(sto_link *link, sto_status status, sto_error *error) {
    if (!link) return status;
    const bool at_fault = status != STO_OK && !link->broken;
    const sto_error unexplained = {.status = status, .message = "it failed"};
    call_roll(link, nullptr, CLOSING, !at_fault ? nullptr : error ? error : &unexplained);
    sto_arena_free(&link->arena);
    return at_fault ? status : sto_link_status(link, error);
}

void sto_link_watch(sto_link *link, sto_watch *watch) {
    if (!link) return;
    link->watch = watch;
    watch->cancels_at_roll_call = true;
}

sto_status sto_link_status(const sto_link *link, sto_error *error) {
    if (!link || !link->broken) return STO_OK;
    if (error) *error = link->failure;
    return link->failure.status;
}

sto_status sto_link_check(sto_link *link, sto_error *error) {
    sto_link_sum(link, nullptr, 0);
    return sto_link_status(link, error);
}

void sto_link_sum(sto_link *link, double *values, int64_t count) {
    if (link && call_roll(link, values, count, nullptr) && count > ROLL_CALL - CARRIED) add_up(link, values, count);
}

double sto_link_total(sto_link *link, double value) {
    sto_link_sum(link, &value, 1);
    return value;
}

bool sto_link_any(sto_link *link, bool flag) { return sto_link_total(link, flag) > 0; }

const double *sto_link_each(sto_link *link, double value) {
    memset(link->slots, 0, (size_t)link->team->size * sizeof *link->slots);
    link->slots[link->team->rank] = value;
    sto_link_sum(link, link->slots, link->team->size);
    return link->slots;
}

double sto_link_most(sto_link *link, double value) {
    if (!link) return value;
    const double *each = sto_link_each(link, value);
    double most = each[0];
    for (int64_t rank = 1; rank < link->team->size; rank++) most = sto_max(most, each[rank]);
    return most;
}

sto_status sto_link_check_same(sto_link *link, const char *what, double value, sto_error *error) {
    const double *each = sto_link_each(link, value);
    STO_TRY(sto_link_status(link, error));
    for (int64_t rank = 1; rank < sto_link_size(link); rank++) {
        if (each[rank] == each[0]) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "workers 0 and %lld differ in %s", (long long)rank, what);
    }
    return STO_OK;
}

void sto_link_adopt(sto_link *link, double *values, int64_t count) {
    if (link && link->team->rank != link->leader) memset(values, 0, (size_t)count * sizeof *values);
    sto_link_sum(link, values, count);
}

sto_status sto_link_gather(sto_link *link, sto_bytes *bytes, sto_arena *arena, sto_error *error) {
    if (!link) return STO_OK;
    const double *sizes = sto_link_each(link, (double)bytes->size);
    int64_t total = 0;
    for (int64_t rank = 0; rank < link->team->size; rank++) total += link->sizes[rank] = (int64_t)sizes[rank];
    char *all = STO_NEW(arena, char, total);
    if (!all) return STO_OUT_OF_MEMORY(error);
    STO_TRY(sto_link_check(link, error));
    if (total > 0) delivered(link, link->team->gather(bytes->data, link->sizes, all, link->team->user));
    *bytes = (sto_bytes){all, total};
    return sto_link_status(link, error);
}
