/* sto_optimizer, for NumPy and PyTorch. Python owns the parameters and all the state. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.optimizer";

static void free_optimizer(PyObject *capsule) { sto_optimizer_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

static PyObject *new_optimizer(PyObject *Py_UNUSED(module), PyObject *settings_capsule) {
    sto_settings *settings;
    if (!sto_py_to_settings(settings_capsule, &settings)) return NULL;
    sto_optimizer *optimizer;
    sto_error error;
    if (sto_optimizer_new(settings, &optimizer, &error) != STO_OK) return sto_py_raise(&error);
    PyObject *capsule = PyCapsule_New(optimizer, CAPSULE, free_optimizer);
    if (!capsule) sto_optimizer_free(optimizer);
    return capsule;
}

/* Takes an address, None, or an array, which the caller keeps alive. */
static int to_memory(PyObject *object, void *memory) {
    if (PyLong_Check(object)) {
        *(void **)memory = PyLong_AsVoidPtr(object);
        return !PyErr_Occurred();
    }
    Py_buffer buffer = {0};
    if (object != Py_None && PyObject_GetBuffer(object, &buffer, PyBUF_ANY_CONTIGUOUS) < 0) return false;
    *(void **)memory = buffer.buf;
    PyBuffer_Release(&buffer);
    return true;
}

/* `row` is a stochopt._stepper.Row. The count of steps lives in a float64, as PyTorch keeps it. */
static bool read_tensor(PyObject *row, sto_tensor *tensor, double **counter) {
    int item_size;
    if (!PyArg_ParseTuple(row, "O&O&(iLO&O&O&O&O&)|(O&LL)", sto_py_to_settings, &tensor->settings, to_memory,
                          &tensor->gradient, &item_size, &tensor->size, to_memory, counter, to_memory, &tensor->values,
                          to_memory, &tensor->state[0], to_memory, &tensor->state[1], to_memory, &tensor->state[2],
                          to_memory, &tensor->rows, &tensor->row_count, &tensor->row_size)) {
        return false;
    }
    const double steps = **counter;
    if (!(steps >= 0 && steps < 0x1p53)) return PyErr_Format(PyExc_ValueError, "the count of steps is out of range");
    tensor->type = item_size == sizeof(float) ? STO_FLOAT32 : STO_FLOAT64;
    tensor->steps = (int64_t)steps;
    return true;
}

static PyObject *step_tensors(sto_optimizer *optimizer, PyObject *rows, sto_tensor *tensors, double **counters) {
    const Py_ssize_t count = PyList_Size(rows);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_tensor(PyList_GetItem(rows, i), &tensors[i], &counters[i])) return NULL;
    }
    sto_step_info info;
    sto_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const sto_status status = sto_optimizer_step(optimizer, tensors, count, &info, &error);
    PyEval_RestoreThread(thread);
    for (Py_ssize_t i = 0; i < count; i++) *counters[i] = (double)tensors[i].steps;
    if (status != STO_OK) return sto_py_raise(&error);
    return PyErr_Occurred() ? NULL : Py_BuildValue("Nd", PyBool_FromLong(info.skipped), info.gradient_norm);
}

static PyObject *step(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *rows;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyList_Type, &rows)) return NULL;
    sto_optimizer *optimizer = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!optimizer) return NULL;
    sto_tensor *tensors = PyMem_Calloc((size_t)PyList_Size(rows), sizeof *tensors);
    double **counters = PyMem_Calloc((size_t)PyList_Size(rows), sizeof *counters);
    PyObject *info = tensors && counters ? step_tensors(optimizer, rows, tensors, counters) : PyErr_NoMemory();
    PyMem_Free(counters);
    PyMem_Free(tensors);
    return info;
}

PyMethodDef sto_py_optimizer_methods[] = {
    {"new_optimizer", new_optimizer, METH_O, NULL},
    {"step", step, METH_VARARGS, NULL},
    {0},
};
