#include "base/numeric.h"
#include "optim/rule.h"

#define REAL double
#define TYPED(name) name
#include "optim/rule_loops.h"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_float
#include "optim/rule_equations.h"
#include "optim/rule_loops.h"

const sto_rule_kernels STO_PER_ISA(sto_rule_kernels) = {{
    [STO_FLOAT64] = {sizeof(double), update, read_point, write_point, sum_squares},
    [STO_FLOAT32] = {sizeof(float), update_float, read_point_float, write_point_float, sum_squares_float},
}};
