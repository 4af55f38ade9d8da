// Keeps UCX from showing in the program that rankfold is part of.
#pragma once

#include <string>

namespace rf::transport::ucx {

// Surrounds every call into UCX. Meanwhile the thread cannot be cancelled, UCX's messages are kept
// and not printed unless UCX_LOG_LEVEL is set, and an exit waits.
class Visit {
 public:
  Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // False once the process exits: UCX then takes itself apart, while other threads still run.
  [[nodiscard]] bool is_allowed() const { return is_allowed_; }

  // What UCX first complained of in this thread's visit, or else the fallback.
  [[nodiscard]] static std::string complaint(const char* fallback);

 private:
  int cancel_state_ = 0;
  bool is_allowed_;
};

// Exists along with each worker. Throws in the child of a process that had one when it forked.
class Tenancy {
 public:
  Tenancy();
  Tenancy(const Tenancy&) = delete;
  Tenancy& operator=(const Tenancy&) = delete;
  ~Tenancy();
};

}  // namespace rf::transport::ucx
