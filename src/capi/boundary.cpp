#include "capi/boundary.hpp"

#include "base/last_error.hpp"

namespace rf::capi {
namespace {

rf_status report(rf_status status, const char* prefix, const char* message) {
  set_last_error(status, prefix, message);
  return status;
}

}  // namespace

rf_status report_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    const bool own_mistake =
        error.status() == RF_ERROR_INVALID_ARGUMENT || error.status() == RF_ERROR_OUT_OF_RANGE;
    set_last_error(own_mistake ? function : "", error);
    return error.status();
  } catch (const std::bad_alloc&) {
    return report(RF_ERROR_SYSTEM, function, "out of memory");
  } catch (const std::exception& error) {
    return report(RF_ERROR_INTERNAL, function, error.what());
  }
}

}  // namespace rf::capi

const char* rf_last_error() { return rf::last_error().message; }

rf_status rf_get_last_error(rf_error_info* out_info) {
  return rf::capi::to_status(__func__,
                             [&] { rf::capi::require(out_info, "out_info") = rf::last_error(); });
}
