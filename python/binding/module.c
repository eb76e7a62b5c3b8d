#include "binding.h"

static PyObject *exception_for(sto_status status) {
    switch (status) {
    case STO_ERROR_MEMORY: return PyExc_MemoryError;
    case STO_ERROR_FILE: return PyExc_OSError;
    case STO_ERROR_CALLBACK:
    case STO_ERROR_CANCELLED: return PyExc_RuntimeError;
    default: return PyExc_ValueError;
    }
}

PyObject *sto_py_raise(const sto_error *error) {
    /* %s replaces bytes that are not UTF-8, which a message may quote from a file. */
    return PyErr_Occurred() ? nullptr : PyErr_Format(exception_for(error->status), "%s", error->message);
}

sto_status sto_py_out_of_memory(sto_error *error) {
    *error = (sto_error){.status = STO_ERROR_MEMORY, .message = "out of memory"};
    return error->status;
}

void sto_py_append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static bool fill(PyObject *module) {
    PyMethodDef *const tables[] = {sto_py_settings_methods,
                                   sto_py_linear_methods,
                                   sto_py_select_methods,
                                   sto_py_store_methods,
                                   sto_py_read_methods,
                                   sto_py_optimizer_methods,
                                   sto_py_minimize_methods,
                                   sto_py_online_methods,
                                   sto_py_compare_methods,
                                   sto_py_team_methods,
                                   nullptr};
    for (int i = 0; tables[i]; i++) {
        if (PyModule_AddFunctions(module, tables[i]) < 0) return false;
    }
    return PyModule_AddStringConstant(module, "version", sto_version()) == 0 && sto_py_prepare_views() &&
           sto_py_prepare_blas();
}

PyMODINIT_FUNC PyInit__core();

PyMODINIT_FUNC PyInit__core() {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "stochopt._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module)) Py_CLEAR(module);
    return module;
}
