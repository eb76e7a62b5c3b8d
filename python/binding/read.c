/* The readers, fed by Python's own files and decompressors. */
#include "binding.h"

static const char CAPSULE[] = "stochopt.dataset";

static void free_dataset(PyObject *capsule) { sto_dataset_free(PyCapsule_GetPointer(capsule, CAPSULE)); }

static int64_t call_readinto(void *readinto, void *buffer, int64_t size, sto_error *error) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool may_call = !PyErr_Occurred() && PyErr_CheckSignals() == 0;
    PyObject *answer =
        may_call ? PyObject_CallFunction(readinto, "N", PyMemoryView_FromMemory(buffer, size, PyBUF_WRITE)) : nullptr;
    const int64_t count = answer ? PyLong_AsLongLong(answer) : -1;
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    if (count >= 0 && count <= size) return count;
    *error = (sto_error){.status = STO_ERROR_FILE, .message = "could not be read", .row = -1};
    return -1;
}

/* The arguments that both readers start with. */
typedef struct request {
    sto_source *sources;
    Py_ssize_t count;
    sto_settings *settings;
    sto_model *model;
    PyObject *on_block;
} request;

/* The sources come as a list of names and `readinto` functions. On success the caller frees them. */
static bool parse_request(PyObject *arguments, request *asked) {
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O!O&O&|O", &PyList_Type, &list, sto_py_to_settings, &asked->settings,
                          sto_py_to_model, &asked->model, &asked->on_block)) {
        return false;
    }
    asked->count = PyList_Size(list);
    asked->sources = PyMem_Calloc((size_t)asked->count, sizeof *asked->sources);
    bool parsed = asked->sources != nullptr;
    if (!parsed) PyErr_NoMemory();
    for (Py_ssize_t i = 0; parsed && i < asked->count; i++) {
        asked->sources[i].read = call_readinto;
        parsed = PyArg_ParseTuple(PyList_GetItem(list, i), "yO", &asked->sources[i].name, &asked->sources[i].user);
    }
    if (!parsed) PyMem_Free(asked->sources);
    return parsed;
}

static PyObject *counts_object(const sto_read_counts *counts) {
    return Py_BuildValue("LLLy", (long long)counts->skipped, (long long)counts->unlabelled, (long long)counts->unseen,
                         counts->first_skipped);
}

static PyObject *class_names(const sto_dataset_info *info) {
    if (info->classes == 0 || !info->class_info[0].name) Py_RETURN_NONE;
    PyObject *names = PyList_New(0);
    for (int64_t i = 0; names && i < info->classes; i++) {
        sto_py_append(&names, Py_BuildValue("ds", info->class_info[i].value, info->class_info[i].name));
    }
    return names;
}

static PyObject *column_notes(const sto_dataset_info *info) {
    PyObject *notes = PyList_New(0);
    for (int64_t i = 0; notes && i < info->columns; i++) {
        const sto_column_info *column = &info->column_info[i];
        if (column->note) sto_py_append(&notes, PyUnicode_FromFormat("column '%s': %s", column->name, column->note));
    }
    return notes;
}

static PyObject *describe_dataset(sto_dataset *dataset) {
    PyObject *capsule = PyCapsule_New(dataset, CAPSULE, free_dataset);
    if (!capsule) {
        sto_dataset_free(dataset);
        return nullptr;
    }
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    return Py_BuildValue("NNNNN", capsule, sto_py_view_data(capsule, &info->data), counts_object(&info->counts),
                         class_names(info), column_notes(info));
}

static PyObject *read_dataset(PyObject *Py_UNUSED(module), PyObject *arguments) {
    request asked;
    if (!parse_request(arguments, &asked)) return nullptr;
    sto_dataset *dataset;
    sto_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const sto_status status =
        sto_dataset_read(asked.sources, asked.count, asked.settings, asked.model, &dataset, &error);
    PyEval_RestoreThread(thread);
    PyMem_Free(asked.sources);
    return status == STO_OK ? describe_dataset(dataset) : sto_py_raise(&error);
}

static PyObject *deliver_blocks(sto_reader *reader, PyObject *on_block) {
    for (;;) {
        sto_block block;
        sto_error error;
        PyThreadState *thread = PyEval_SaveThread();
        const sto_status status = sto_reader_next(reader, &block, &error);
        PyEval_RestoreThread(thread);
        if (status != STO_OK || PyErr_Occurred()) return sto_py_raise(&error);
        if (block.data.x.rows == 0) return counts_object(sto_reader_counts(reader));
        PyObject *answer = PyObject_CallFunction(on_block, "(N)", sto_py_view_data(nullptr, &block.data));
        if (!answer) return nullptr;
        Py_DECREF(answer);
    }
}

/* Passes every row, labelled or not, to `on_block`. */
static PyObject *read_blocks(PyObject *Py_UNUSED(module), PyObject *arguments) {
    request asked;
    if (!parse_request(arguments, &asked)) return nullptr;
    sto_reader *reader = nullptr;
    sto_error error;
    const sto_status status =
        sto_reader_open(asked.sources, asked.count, asked.settings, asked.model, false, &reader, &error);
    PyObject *counts = status == STO_OK ? deliver_blocks(reader, asked.on_block) : sto_py_raise(&error);
    sto_reader_free(reader);
    PyMem_Free(asked.sources);
    return counts;
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O&O", sto_py_to_model, &model, &capsule)) return nullptr;
    const sto_dataset *dataset = PyCapsule_GetPointer(capsule, CAPSULE);
    sto_error error = {};
    return dataset && sto_model_attach(model, dataset, &error) == STO_OK ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

static PyObject *same_preparation(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *a, *b;
    if (!PyArg_ParseTuple(arguments, "O&O&", sto_py_to_model, &a, sto_py_to_model, &b)) return nullptr;
    bool same;
    sto_error error;
    return sto_model_same_preparation(a, b, &same, &error) == STO_OK ? PyBool_FromLong(same) : sto_py_raise(&error);
}

static PyObject *first_index(PyObject *Py_UNUSED(module), PyObject *capsule) {
    sto_model *model;
    return sto_py_to_model(capsule, &model) ? PyLong_FromLong(sto_model_first_index(model)) : nullptr;
}

static PyObject *set_first_index(PyObject *Py_UNUSED(module), PyObject *arguments) {
    sto_model *model;
    int index;
    if (!PyArg_ParseTuple(arguments, "O&i", sto_py_to_model, &model, &index)) return nullptr;
    sto_error error;
    return sto_model_set_first_index(model, index, &error) == STO_OK ? Py_NewRef(Py_None) : sto_py_raise(&error);
}

/* Returns the settings that were given, `penalty_scales` now among them. */
static PyObject *standardize(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    sto_settings *settings;
    if (!PyArg_ParseTuple(arguments, "OO&", &capsule, sto_py_to_settings, &settings)) return nullptr;
    const sto_dataset *dataset = PyCapsule_GetPointer(capsule, CAPSULE);
    sto_error error = {};
    const bool done = dataset && sto_dataset_standardize(dataset, settings, &error) == STO_OK;
    return done ? sto_py_given_settings(settings) : sto_py_raise(&error);
}

static PyObject *is_cache(PyObject *Py_UNUSED(module), PyObject *path) {
    const char *name;
    return PyArg_Parse(path, "y", &name) ? PyBool_FromLong(sto_is_cache(name)) : nullptr;
}

PyMethodDef sto_py_read_methods[] = {
    {"read_dataset", read_dataset, METH_VARARGS, nullptr},
    {"read_blocks", read_blocks, METH_VARARGS, nullptr},
    {"attach", attach, METH_VARARGS, nullptr},
    {"same_preparation", same_preparation, METH_VARARGS, nullptr},
    {"first_index", first_index, METH_O, nullptr},
    {"set_first_index", set_first_index, METH_VARARGS, nullptr},
    {"standardize", standardize, METH_VARARGS, nullptr},
    {"is_cache", is_cache, METH_O, nullptr},
    {},
};
