// The functions that only look something up.
#include "base/dtype.hpp"
#include "base/error.hpp"

#define RF_TEXT_OF(value) #value
#define RF_VERSION_TEXT(major, minor, patch) \
  RF_TEXT_OF(major) "." RF_TEXT_OF(minor) "." RF_TEXT_OF(patch)

const char* rf_version() {
  return RF_VERSION_TEXT(RF_VERSION_MAJOR, RF_VERSION_MINOR, RF_VERSION_PATCH);
}

const char* rf_status_name(rf_status status) { return rf::status_name(status); }

size_t rf_dtype_size(rf_dtype dtype) {
  const rf::DtypeInfo* info = rf::find_dtype(dtype);
  return info == nullptr ? 0 : info->size;
}

const char* rf_dtype_name(rf_dtype dtype) {
  const rf::DtypeInfo* info = rf::find_dtype(dtype);
  return info == nullptr ? nullptr : info->name;
}

const char* rf_op_name(rf_op op) {
  const rf::OpInfo* info = rf::find_op(op);
  return info == nullptr ? nullptr : info->name;
}
