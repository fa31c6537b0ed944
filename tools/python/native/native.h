/* What the files of the extension module mln._native share. It is C, because Python may end a thread at any point where
   that takes the GIL, and destructors must not run then. */
#ifndef MLN_PYTHON_NATIVE_H
#define MLN_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <mln/c/runtime.h>

/* Runs a call of the C API while other Python threads run. */
#define WITHOUT_GIL(statement)                                \
    do {                                                      \
        PyThreadState* const suspended = PyEval_SaveThread(); \
        statement;                                            \
        PyEval_RestoreThread(suspended);                      \
    } while (0)

/* Raises mln.Error with the runtime's message, unless a callback has raised something, and returns null. */
PyObject* raise_status(int status);
PyObject* none_or_raise(int status);
/* Frees the buffer, which is null unless the status is MLN_OK. */
PyObject* bytes_or_raise(int status, mln_buffer* buffer);

/* Handles are capsules, so a call's arguments keep them alive. These two convert them for PyArg_ParseTuple's O&. */
int to_model(PyObject* capsule, void* model);
int to_session(PyObject* capsule, void* session);

/* _native.pyi declares and describes them. */
extern PyMethodDef model_functions[], session_functions[], array_functions[], invoke_functions[];

/* Returns -1 if it fails. */
int make_output_type(void);

#endif
