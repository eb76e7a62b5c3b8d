/* Model files, on disk and as bytes. */
#include "binding.h"

static PyObject *save_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *path;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_model, &model, PyUnicode_FSConverter, &path)) return NULL;
    sto_error error;
    const sto_status status = sto_model_save(model, PyBytes_AsString(path), &error);
    Py_DECREF(path);
    return status == STO_OK ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

static PyObject *model_to_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    if (!sto_py_to_model(capsule, &model)) return NULL;
    void *bytes;
    size_t size;
    sto_error error;
    if (sto_model_to_bytes(model, &bytes, &size, &error) != STO_OK) return sto_py_raise(&error);
    PyObject *stored = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return stored;
}

static PyObject *model_from_bytes(PyObject *Py_UNUSED(module), PyObject *stored) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(stored, &bytes, &size) < 0) return NULL;
    sto_model *model;
    sto_error error;
    if (sto_model_from_bytes(bytes, (size_t)size, &model, &error) == STO_OK) return sto_py_own_model(model);
    if (error.status == STO_ERROR_FILE) error.status = STO_ERROR_DATA; /* bad bytes are a ValueError */
    return sto_py_raise(&error);
}

PyMethodDef sto_py_store_methods[] = {
    {"save_model", save_model, METH_VARARGS, NULL},
    {"model_to_bytes", model_to_bytes, METH_O, NULL},
    {"model_from_bytes", model_from_bytes, METH_O, NULL},
    {0},
};
