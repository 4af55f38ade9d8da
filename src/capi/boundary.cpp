#include "capi/boundary.hpp"

#include "base/last_error.hpp"

namespace rf::capi {
namespace {

rf_status report(rf_status status, const char* prefix, const char* message) {
  set_last_error(prefix, message);
  return status;
}

}  // namespace

rf_status report_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    const bool own_mistake =
        error.status() == RF_ERROR_INVALID_ARGUMENT || error.status() == RF_ERROR_OUT_OF_RANGE;
    return report(error.status(), own_mistake ? function : "", error.what());
  } catch (const std::bad_alloc&) {
    return report(RF_ERROR_SYSTEM, function, "out of memory");
  } catch (const std::exception& error) {
    return report(RF_ERROR_INTERNAL, function, error.what());
  }
}

}  // namespace rf::capi

const char* rf_last_error() { return rf::last_error(); }
