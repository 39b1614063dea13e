/* The part of Python's stable ABI that cffi's generated code calls (PEP 384). With it, the engine
 * compiles for any system and any Python from 3.11, without that Python's own headers.
 * build_engine.py lists the names after PyAPI for Windows' linker. */
#ifndef SAYSO_PYTHON_H
#define SAYSO_PYTHON_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef alloca
#define alloca __builtin_alloca
#endif

typedef struct PyObject PyObject;
typedef intptr_t Py_ssize_t;

#ifdef _WIN32
#define PyAPI(type, name) extern __declspec(dllimport) type name
#define PyMODINIT_FUNC __declspec(dllexport) PyObject *
#else
#define PyAPI(type, name) extern __attribute__((visibility("default"))) type name
#define PyMODINIT_FUNC __attribute__((visibility("default"))) PyObject *
#endif

PyAPI(PyObject, _Py_NoneStruct);
PyAPI(void, Py_IncRef)(PyObject *);
PyAPI(void, Py_DecRef)(PyObject *);
PyAPI(void, Py_FatalError)(const char *);
PyAPI(int, PyArg_UnpackTuple)(PyObject *, const char *, Py_ssize_t, Py_ssize_t, ...);
PyAPI(PyObject *, PyBool_FromLong)(long);
PyAPI(PyObject *, PyErr_Occurred)(void);
PyAPI(void *, PyEval_SaveThread)(void);
PyAPI(void, PyEval_RestoreThread)(void *);
PyAPI(double, PyFloat_AsDouble)(PyObject *);
PyAPI(PyObject *, PyFloat_FromDouble)(double);
PyAPI(PyObject *, PyImport_ImportModule)(const char *);
PyAPI(PyObject *, PyLong_FromLong)(long);
PyAPI(PyObject *, PyLong_FromLongLong)(long long);
PyAPI(PyObject *, PyLong_FromUnsignedLong)(unsigned long);
PyAPI(PyObject *, PyLong_FromUnsignedLongLong)(unsigned long long);
PyAPI(PyObject *, PyLong_FromVoidPtr)(void *);
PyAPI(PyObject *, PyObject_CallMethod)(PyObject *, const char *, const char *, ...);
PyAPI(void *, PyObject_Malloc)(size_t);
PyAPI(void, PyObject_Free)(void *);

#define Py_None (&_Py_NoneStruct)
#define Py_INCREF Py_IncRef
#define Py_DECREF Py_DecRef
#define Py_XDECREF Py_DecRef
#define Py_BEGIN_ALLOW_THREADS void *saved_thread = PyEval_SaveThread();
#define Py_END_ALLOW_THREADS PyEval_RestoreThread(saved_thread);

#endif
