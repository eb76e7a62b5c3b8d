/* What the workers of a team must have in common before they can fit together. */
#ifndef STO_LINEAR_TEAM_TERMS_H
#define STO_LINEAR_TEAM_TERMS_H

#include "base/link.h"
#include "base/settings.h"

/* Refuses settings that a team cannot fit with, and workers that differ in those or in the shape of their rows. */
sto_status sto_agree_on_terms(sto_link *link, const sto_data *data, const sto_settings *settings, sto_error *error);

#endif
