/* Each rule for one coordinate: it updates the state and returns the new x. Included once per element type, with REAL
 * as the type and TYPED(name) as a function's name. */

static inline REAL TYPED(sto_sgd)(const sto_rule *rule, REAL x, REAL g) { return x - (REAL)rule->step * g; }

/* Every form of momentum; sto_rule_set_step has the coefficients. */
static inline REAL TYPED(sto_momentum)(const sto_rule *rule, REAL x, REAL g, REAL *b) {
    *b = (REAL)rule->momentum * *b + (REAL)rule->intake * g;
    return x + ((REAL)rule->along_state * *b + (REAL)rule->along_gradient * g);
}

/* What adagrad and adam divide by, and the weight of this coordinate when they project. */
static inline REAL TYPED(sto_metric)(const sto_rule *rule, REAL squares) {
    const REAL root = _Generic(squares, float: sqrtf, double: sqrt)(squares);
    return root * (REAL)rule->root_scale + (REAL)rule->epsilon;
}

static inline REAL TYPED(sto_adagrad)(const sto_rule *rule, REAL x, REAL g, REAL *s) {
    *s += g * g;
    return x - (REAL)rule->step * g / TYPED(sto_metric)(rule, *s);
}

static inline void TYPED(sto_adam_moments)(const sto_rule *rule, REAL g, REAL *restrict m, REAL *restrict v) {
    *m = (REAL)rule->beta1 * *m + (REAL)(1 - rule->beta1) * g;
    *v = (REAL)rule->beta2 * *v + (REAL)(1 - rule->beta2) * g * g;
}

static inline REAL TYPED(sto_adam)(const sto_rule *rule, REAL x, REAL g, REAL *restrict m, REAL *restrict v) {
    TYPED(sto_adam_moments)(rule, g, m, v);
    return x - (REAL)rule->mean_step * *m / TYPED(sto_metric)(rule, *v);
}

static inline REAL TYPED(sto_amsgrad)(const sto_rule *rule, REAL x, REAL g, REAL *restrict m, REAL *restrict v,
                                      REAL *largest) {
    TYPED(sto_adam_moments)(rule, g, m, v);
    *largest = *largest > *v ? *largest : *v;
    return x - (REAL)rule->mean_step * *m / TYPED(sto_metric)(rule, *largest);
}
