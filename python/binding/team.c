/* A sto_team whose callbacks are Python's. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.team";

typedef struct python_team {
    sto_team team;
    PyObject *sum, *gather;
} python_team;

/* An exception may be waiting, as after Ctrl-C, and the other workers must still be told to stop. */
typedef struct turn {
    PyGILState_STATE gil;
    PyObject *type, *value, *trace;
} turn;

static turn begin_turn(void) {
    turn now = {.gil = PyGILState_Ensure()};
    PyErr_Fetch(&now.type, &now.value, &now.trace);
    return now;
}

static int end_turn(turn now, PyObject *answer) {
    const bool failed = !answer;
    Py_XDECREF(answer);
    if (now.type) PyErr_Restore(now.type, now.value, now.trace);
    PyGILState_Release(now.gil);
    return failed;
}

static PyObject *bytes_at(const void *memory, int64_t size, int access) {
    return PyMemoryView_FromMemory(size ? (char *)memory : "", size, access);
}

static int sum(double *values, int64_t count, void *user) {
    const python_team *self = user;
    const turn now = begin_turn();
    return end_turn(
        now, PyObject_CallFunction(self->sum, "N", bytes_at(values, count * (int64_t)sizeof *values, PyBUF_WRITE)));
}

static int gather(const void *own, const int64_t *sizes, void *all, void *user) {
    const python_team *self = user;
    int64_t total = 0;
    for (int64_t rank = 0; rank < self->team.size; rank++) total += sizes[rank];
    const turn now = begin_turn();
    return end_turn(now, PyObject_CallFunction(self->gather, "NN", bytes_at(own, sizes[self->team.rank], PyBUF_READ),
                                               bytes_at(all, total, PyBUF_WRITE)));
}

static void free_team(PyObject *capsule) {
    python_team *self = PyCapsule_GetPointer(capsule, CAPSULE);
    Py_DECREF(self->sum);
    Py_DECREF(self->gather);
    free(self);
}

/* Returns the team, which the settings borrow. */
static PyObject *set_team(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    python_team given = {.team = {.sum = sum, .gather = gather}};
    if (!PyArg_ParseTuple(arguments, "O&LLOO", sto_py_to_settings, &settings, &given.team.rank, &given.team.size,
                          &given.sum, &given.gather)) {
        return NULL;
    }
    python_team *self = malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, CAPSULE, free_team);
    if (!capsule) {
        free(self);
        return NULL;
    }
    *self = (python_team){given.team, Py_NewRef(given.sum), Py_NewRef(given.gather)};
    self->team.user = self;
    sto_settings_set_team(settings, &self->team);
    return capsule;
}

PyMethodDef sto_py_team_methods[] = {
    {"set_team", set_team, METH_VARARGS, NULL},
    {0},
};
