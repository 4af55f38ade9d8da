// Counts who served which calls, for RANKFOLD_STATS.
#pragma once

#include <atomic>
#include <cstdint>

namespace rf::mpi {

// Why a call went to the host.
enum class Reason : uint8_t {
  kNone,
  kNotTakenOver,
  kOutsideInit,
  kInterCommunicator,
  kFastFabric,
  kSetting,
  kNoCommunicator,
  kArguments,
  kWhileFreeing,
};

// One MPI function. Each is a static of the function that it counts.
class Function {
 public:
  explicit constexpr Function(const char* name) : name_(name) {}

  [[nodiscard]] const char* name() const { return name_; }
  void count(Reason reason) {
    if (is_counting) record(reason);
  }

  // Of this process, to standard error.
  static void print_all();

  static const bool is_counting;

 private:
  void record(Reason reason);

  const char* name_;
  std::atomic<uint64_t> handled_ = 0;
  std::atomic<uint64_t> passed_ = 0;
  std::atomic<bool> is_listed_ = false;
};

[[nodiscard]] const char* describe(Reason reason);

}  // namespace rf::mpi
