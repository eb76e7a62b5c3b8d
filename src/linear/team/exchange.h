/* Dual ascent in a team. Each worker sweeps its own rows, and after a round they add up their changes to G. A worker
 * counts its own change as if every other were making the same, which can never overshoot (Ma et al., CoCoA+).
 *
 * That alone crawls when the workers need changes that cancel, as they do if each sees one class: every one takes its
 * own for an error that all are about to make. So before an epoch each compares its part of G with its part of the true
 * gradient. What it lacks beyond its share of the whole is its allowance, which it may add without moving its weights.
 * The allowances sum to zero, so they steer the sweeps but never enter G. */
#ifndef STO_LINEAR_TEAM_EXCHANGE_H
#define STO_LINEAR_TEAM_EXCHANGE_H

#include "linear/solver.h"

struct sto_sdca;
struct sto_sdca_tally;
typedef struct sto_exchange sto_exchange;

/* Sets the solver's rounds and crowd. Returns null, and marks the arena as failed, if memory is short. */
sto_exchange *sto_exchange_new(struct sto_sdca *sdca, sto_arena *arena);

/* Around each round of sweeps. The second leaves every worker with the same `free`, and no change to merge. */
void sto_exchange_begin_round(sto_exchange *exchange, int64_t epoch);
void sto_exchange_end_round(sto_exchange *exchange);

/* Turns this worker's tally into the team's. */
void sto_exchange_tally(sto_exchange *exchange, struct sto_sdca_tally *tally);

/* Whether the last epoch widened the gap, which calls for a firmer hold. */
bool sto_exchange_lost_ground(const sto_exchange *exchange);

#endif
