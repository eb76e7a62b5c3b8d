/* A sto_team on an mpi4py communicator. No Python code runs in its callbacks: a signal's handler could raise there, and
 * leave the other workers waiting. */
#include "binding.h"

#include <sched.h>
#include <string.h>

static const char CAPSULE[] = "stochopt.team";

typedef struct python_team {
    sto_team team;
    PyObject *comm, *in_place;
} python_team;

/* An exception may be waiting, as after Ctrl-C, and the other workers must still be told to stop. */
typedef struct turn {
    PyGILState_STATE gil;
    PyObject *type, *value, *trace;
} turn;

static turn begin_turn() {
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

static PyObject *doubles_at(double *values, int64_t count) {
    PyObject *bytes = PyMemoryView_FromMemory((char *)values, count * (int64_t)sizeof *values, PyBUF_WRITE);
    PyObject *doubles = bytes ? PyObject_CallMethod(bytes, "cast", "s", "d") : nullptr;
    Py_XDECREF(bytes);
    return doubles;
}

/* A blocking call would spin, and starve the very worker that is awaited if they share a core. Takes `request` over. */
static PyObject *await(PyObject *request) {
    PyObject *done = nullptr;
    while (request && (done = PyObject_CallMethod(request, "Test", nullptr)) == Py_False) {
        Py_DECREF(done);
        sched_yield();
    }
    Py_XDECREF(request);
    return done;
}

static int sum(double *values, int64_t count, void *user) {
    const python_team *self = user;
    const turn now = begin_turn();
    PyObject *request = PyObject_CallMethod(self->comm, "Iallreduce", "ON", self->in_place, doubles_at(values, count));
    return end_turn(now, await(request));
}

/* Returns false, with an exception, unless each of the pieces has the size that was agreed. */
static bool join(PyObject *pieces, const int64_t *sizes, int64_t count, char *all) {
    for (int64_t rank = 0; rank < count; all += sizes[rank++]) {
        PyObject *piece = PyList_GetItem(pieces, rank);
        if (!piece || PyBytes_Size(piece) != sizes[rank]) {
            PyErr_SetString(PyExc_ValueError, "the workers are out of step: all must make the same call");
            return false;
        }
        memcpy(all, PyBytes_AsString(piece), (size_t)sizes[rank]);
    }
    return true;
}

static int gather(const void *own, const int64_t *sizes, void *all, void *user) {
    const python_team *self = user;
    const turn now = begin_turn();
    PyObject *pieces =
        PyObject_CallMethod(self->comm, "allgather", "N", PyBytes_FromStringAndSize(own, sizes[self->team.rank]));
    if (pieces && !join(pieces, sizes, self->team.size, all)) Py_CLEAR(pieces);
    return end_turn(now, pieces);
}

static void free_team(PyObject *capsule) {
    python_team *self = PyCapsule_GetPointer(capsule, CAPSULE);
    Py_DECREF(self->comm);
    Py_DECREF(self->in_place);
    free(self);
}

/* Returns the team, which the settings borrow. */
static PyObject *set_team(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_settings *settings;
    python_team given = {.team = {.sum = sum, .gather = gather}};
    if (!PyArg_ParseTuple(arguments, "O&LLOO", sto_py_to_settings, &settings, &given.team.rank, &given.team.size,
                          &given.comm, &given.in_place)) {
        return nullptr;
    }
    python_team *self = malloc(sizeof *self);
    if (!self) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, CAPSULE, free_team);
    if (!capsule) {
        free(self);
        return nullptr;
    }
    *self = (python_team){given.team, Py_NewRef(given.comm), Py_NewRef(given.in_place)};
    self->team.user = self;
    sto_settings_set_team(settings, &self->team);
    return capsule;
}

PyMethodDef sto_py_team_methods[] = {
    {"set_team", set_team, METH_VARARGS, nullptr},
    {},
};
