// The extension module rankfold._native.
#include <nanobind/nanobind.h>
#include <rankfold/rankfold.h>

NB_MODULE(_native, module) { module.attr("__version__") = rf_version(); }
