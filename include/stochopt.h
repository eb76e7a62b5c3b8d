/* stochopt: stochastic optimisation in C.
 *
 * The library never prints, exits or handles signals. A call that can fail returns a sto_status and, if
 * `error` is not NULL, describes the failure there. Arrays are borrowed, and input is never changed.
 * Every _free function accepts NULL.
 */
#ifndef STOCHOPT_H
#define STOCHOPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STO_VERSION "0.1.0"

#if defined(__GNUC__)
#define STO_API __attribute__((visibility("default")))
#else
#define STO_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
#include "stochopt/core.h"
#include "stochopt/optim.h"
#include "stochopt/linear.h"
#include "stochopt/select.h"
#include "stochopt/compare.h"
#include "stochopt/read.h"
#include "stochopt/store.h"
#include "stochopt/online.h"
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
