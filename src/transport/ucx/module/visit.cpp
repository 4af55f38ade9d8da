#include "transport/ucx/module/visit.hpp"

#include <pthread.h>
#include <ucs/debug/log_def.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <thread>

namespace rf::transport::ucx {
namespace {

std::atomic<int> visits;
std::atomic<int> tenancies;
std::atomic<bool> is_exiting;
std::atomic<bool> has_inherited_workers;

thread_local bool is_visiting = false;
thread_local std::array<char, 400> first_complaint;

bool is_ucx_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()) == "async";
}

// The program's own use of UCX keeps its messages, but for those of the thread that all share.
ucs_log_func_rc_t filter_message(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                 ucs_log_level_t level,
                                 const ucs_log_component_config_t* /*component*/,
                                 const char* format, va_list arguments) {
  if (is_visiting && level <= UCS_LOG_LEVEL_ERROR && first_complaint[0] == '\0') {
    std::vsnprintf(first_complaint.data(), first_complaint.size(), format, arguments);
  }
  const bool is_ours = is_visiting || (tenancies.load() != 0 && is_ucx_thread());
  return is_ours && std::getenv("UCX_LOG_LEVEL") == nullptr ? UCS_LOG_FUNC_RC_STOP
                                                            : UCS_LOG_FUNC_RC_CONTINUE;
}

// The loader runs these after the constructors of UCX, and before its destructors.
[[gnu::constructor]] void move_in() {
  ucs_log_push_handler(filter_message);
  pthread_atfork(nullptr, nullptr, [] {
    if (tenancies.load() != 0) has_inherited_workers = true;
    visits = 0;
  });
}

[[gnu::destructor]] void move_out() {
  constexpr int kMostNaps = 1000;
  is_exiting = true;
  // A signal handler may exit from within a visit.
  const int own = is_visiting ? 1 : 0;
  for (int naps = 0; visits.load() > own && naps < kMostNaps; ++naps) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Visit::Visit() : is_allowed_((++visits, !is_exiting.load())) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  is_visiting = true;
  first_complaint[0] = '\0';
}

Visit::~Visit() {
  is_visiting = false;
  --visits;
  pthread_setcancelstate(cancel_state_, nullptr);
}

std::string Visit::complaint(const char* fallback) {
  return first_complaint[0] != '\0' ? first_complaint.data() : fallback;
}

// UCX would count on a thread that was not inherited.
Tenancy::Tenancy() {
  if (has_inherited_workers.load()) {
    throw std::runtime_error("this process was forked from one that was using UCX");
  }
  ++tenancies;
}

Tenancy::~Tenancy() { --tenancies; }

}  // namespace rf::transport::ucx
