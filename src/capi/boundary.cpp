#include "capi/boundary.hpp"

#include <array>

namespace rf::capi {
namespace {

// Fixed in size, so that reporting cannot fail and a thread needs no destructor.
thread_local std::array<char, 2048> last_error;

rf_status report(rf_status status, const char* prefix, const char* message) {
  *fmt::format_to_n(last_error.data(), last_error.size() - 1, "{}{}{}", prefix,
                    *prefix == '\0' ? "" : ": ", message)
       .out = '\0';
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

const char* rf_last_error() { return rf::capi::last_error.data(); }
