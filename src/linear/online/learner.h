/* The online learner. Features get slots in their order of arrival, so that memory follows the features seen and the
 * frequent ones lie together. Each output has a plane of cells, one per slot, whose contents belong to the engine. */
#ifndef STO_LINEAR_ONLINE_LEARNER_H
#define STO_LINEAR_ONLINE_LEARNER_H

#include "base/pool.h"
#include "linear/labels.h"
#include "linear/loss.h"
#include "linear/penalty.h"
#include "optim/rule.h"
#include "optim/schedule.h"

enum { STO_INTERCEPT_SLOT = 0, STO_INTERCEPT_FEATURE = -1, STO_PACES = 4 };

/* A row's slots run on into later rows', or old ones, for at least this many: enough to ask for cells in good time. */
enum { STO_LOOK_AHEAD = 64 };

/* Zeroed memory that can be replaced by more. */
typedef struct sto_room {
    void *items;
    int64_t capacity;
    sto_arena arena;
} sto_room;

/* Makes room for `count` items, keeping the first `kept`. Returns false if memory is short. */
bool sto_room_reserve(sto_room *room, int64_t count, int64_t kept, size_t size);

/* A checkpoint holds the next three structs, and the cells, as they lie in memory. */

typedef struct sto_plane_totals {
    double centre, spread; /* of a regression's labels */
    double squares;        /* of the slopes */
} sto_plane_totals;

typedef struct sto_seen_class {
    double value;
    int64_t rows;
} sto_seen_class;

typedef struct sto_totals {
    int64_t rows, rises, falls; /* the last two are of the label, from row to row */
    double last_label, weight, loss, penalty;
    double favours;          /* one score for two classes: +1 if it favours the second to arrive, and -1 if the first */
    double norm;             /* auto: the sum of the rows' squared norms. Named methods: the largest */
    double kept, cut;        /* sgd: what the L2 and L1 penalties have done to an idle weight */
    double share[STO_PACES]; /* auto: of each pace in the blend, ... */
    double lead[STO_PACES], noise[STO_PACES]; /* ... how much better it has done, and the squares of those gains */
} sto_totals;

typedef struct sto_plane {
    sto_plane_totals totals;
    sto_room cells;
    sto_room origin; /* auto: doubles, to which the first `origins` slots' cells add */
} sto_plane;

/* A row that is ready to learn from. The intercept is an entry like the others. */
typedef struct sto_example {
    int64_t count;
    int32_t *slots;
    double *x;
    int64_t live;          /* the slots that exist once this row has come */
    double weight, offset; /* a weight of 0 marks a row that is only predicted */
    const double *y;       /* one per output as the loss takes it; for softmax, just the class's index */
} sto_example;

/* The entries of a row, rounded up to whole vectors. */
static inline int64_t sto_padded_count(const sto_example *row) { return (row->count + 8) / 8 * 8; }

typedef struct sto_chunk {
    sto_span span;
    int64_t taken; /* all of the span, or the rows before a bad one */
    int64_t slots; /* that exist after those */
    sto_error failure;
    sto_room examples, entries;
} sto_chunk;

typedef struct sto_online_engine {
    size_t (*cell_size)(const sto_online *online);
    /* The weight that the model has now. It changes no state. */
    double (*weight)(const sto_online *online, const sto_plane *plane, int64_t slot);
    void (*set_weight)(sto_online *online, sto_plane *plane, int64_t slot, double weight);
    void (*scale)(sto_online *online, sto_plane *plane, double factor);
    /* The first fills online->scores. The second follows it, once online->slopes is filled. */
    void (*score)(sto_online *online, const sto_example *row);
    sto_status (*update)(sto_online *online, const sto_example *row, sto_error *error);
} sto_online_engine;

extern const sto_online_engine sto_named_engine;
STO_DECLARE_PER_ISA(sto_online_engine, sto_blend_engine);

struct sto_online {
    sto_online_info info;
    sto_settings *settings;
    const sto_online_engine *engine;
    sto_loss loss;
    sto_penalties penalties;
    bool settles; /* there is a penalty or a bound */
    sto_set ball; /* the constraint set, unless that is a box */
    sto_rule rule;
    sto_schedule schedule;

    sto_totals totals;
    int64_t columns, slots, origins, outputs;
    size_t cell_size;
    sto_room slot_of, feature_of; /* int32_t; a slot of 0 means none yet */
    sto_room planes;
    sto_room classes; /* sto_seen_class, in their order of arrival */

    sto_pool *pool;
    sto_chunk chunks[2];
    sto_room by_output, by_entry, by_weight; /* scratch */
    double *labels, *scores, *slopes;        /* the last two have room for every pace as well */
};

static inline sto_plane *sto_plane_at(const sto_online *online, int64_t output) {
    return (sto_plane *)online->planes.items + output;
}

static inline void *sto_cell_at(const sto_online *online, const sto_plane *plane, int64_t slot) {
    return (char *)plane->cells.items + (size_t)slot * online->cell_size;
}

static inline sto_seen_class *sto_class_at(const sto_online *online, int64_t index) {
    return (sto_seen_class *)online->classes.items + index;
}

static inline int32_t sto_slot_feature(const sto_online *online, int64_t slot) {
    return ((const int32_t *)online->feature_of.items)[slot];
}

static inline sto_term sto_slot_term(const sto_online *online, int64_t slot) {
    return sto_term_of(&online->penalties, sto_slot_feature(online, slot));
}

/* The position of a label among the classes, or -1. */
static inline int64_t sto_find_seen_class(const sto_online *online, double label) {
    int64_t found = -1;
    for (int64_t i = 0; i < online->info.classes; i++) found = sto_class_at(online, i)->value == label ? i : found;
    return found;
}

/* The weight of a feature that no row has had. */
static inline double sto_unseen_weight(const sto_online *online, int64_t feature) {
    return sto_term_minimiser(sto_term_of(&online->penalties, feature), 1, 0);
}

/* Whether a row has a label and some weight. */
static inline bool sto_teaches(const sto_data *data, int64_t row) {
    return data->y && !isnan(data->y[row * sto_target_count(data)]) && (!data->weights || data->weights[row] != 0);
}

/* Returns the loss of one score per output, and writes the slopes. */
static inline double sto_example_loss(const sto_online *online, const sto_example *row, const double *z,
                                      double *slopes) {
    if (online->loss.family == STO_SOFTMAX) return sto_softmax(online->outputs, *row->y, z, slopes);
    double loss = 0;
    for (int64_t k = 0; k < online->outputs; k++) loss += sto_loss_row(&online->loss, row->y[k], z + k, slopes + k);
    return loss;
}

/* ---- growth.c. After a failure the learner is as it was. ---- */

sto_status sto_online_widen(sto_online *online, int64_t columns, sto_error *error);
sto_status sto_online_reserve_slots(sto_online *online, int64_t count, sto_error *error);
sto_status sto_online_add_outputs(sto_online *online, int64_t outputs, sto_error *error);
sto_status sto_online_add_class(sto_online *online, double value, sto_error *error);

/* Room for the slot has been reserved. */
static inline int32_t sto_give_slot(sto_online *online, int64_t feature, int64_t slot) {
    ((int32_t *)online->feature_of.items)[slot] = (int32_t)feature;
    return ((int32_t *)online->slot_of.items)[feature] = (int32_t)slot;
}

static inline void sto_online_admit(sto_online *online, int64_t feature) {
    sto_give_slot(online, feature, online->slots++);
}

/* ---- learner.c ---- */

/* A learner with no classes, outputs or weights, whatever the settings say of them. */
sto_status sto_online_blank(const sto_settings *settings, sto_online **online, sto_error *error);

/* Brings `info` up to date with the totals. */
void sto_online_summarise(sto_online *online);

/* ---- named.c ---- */

/* Moves the weights of the first `live` slots into the ball or simplex, if there is one. */
sto_status sto_online_project(sto_online *online, int64_t live, sto_error *error);

/* ---- model.c ---- */

sto_status sto_online_start_from(sto_online *online, const sto_model *model, sto_error *error);

/* sto_online_model, with these values for the classes. The first two keep their order. */
sto_status sto_online_export(const sto_online *online, const sto_seen_class *classes, sto_model **model,
                             sto_error *error);

#endif
