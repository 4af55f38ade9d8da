// Where failures become results, messages and log lines.
#pragma once

#include <rankfold/nccl/nccl.h>
#include <rankfold/rankfold.h>

#include <bit>
#include <stdexcept>
#include <string>
#include <type_traits>

// After the definition of a public function.
#define RF_NCCL_PROFILING_NAME(name) \
  extern "C" __attribute__((visibility("default"), alias(#name))) decltype(name) p##name

namespace rf::nccl {

class Failure : public std::runtime_error {
 public:
  Failure(ncclResult_t result, const std::string& message)
      : std::runtime_error(message), result_(result) {}
  Failure(rf_status status, const std::string& message);
  // Describes the exception that is being handled.
  [[nodiscard]] static Failure current();

  [[nodiscard]] ncclResult_t result() const { return result_; }

 private:
  ncclResult_t result_;
};

[[noreturn]] void throw_invalid(const std::string& message);
[[noreturn]] void throw_out_of_range(const char* name, int value, int least, int most);

inline void check(rf_status status) {
  if (status != RF_OK) throw Failure(status, rf_last_error());
}

inline void check_range(const char* name, int value, int least, int most) {
  if (value < least || value > most) throw_out_of_range(name, value, least, most);
}

template <typename T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) throw_invalid(std::string(name) + " is NULL");
  return *pointer;
}

// A caller may pass any number as an enum, which C++ does not allow to be read as that enum.
template <typename Enum>
[[nodiscard]] int number_in(const Enum& given) {
  return std::bit_cast<int>(given);
}

enum class LogLevel { kNone, kVersion, kWarn, kInfo };
// Prints a line if NCCL_DEBUG asks for that level.
void log(LogLevel level, const std::string& text);

// Keeps the message of the exception that is being handled for ncclGetLastError, and logs it at
// level. comm may be any handle that a caller gave.
ncclResult_t report_current(const char* function, ncclComm_t comm,
                            LogLevel level = LogLevel::kWarn) noexcept;

// Runs the body of a public function. One that returns nothing has succeeded.
template <typename Body>
ncclResult_t guard(const char* function, ncclComm_t comm, const Body& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return ncclSuccess;
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return report_current(function, comm);
  }
}

}  // namespace rf::nccl
