// The one exception type inside the library. The C ABI turns it into a status and a message.
#pragma once

#include <fmt/core.h>
#include <rankfold/rankfold.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rf {

class Error : public std::exception {
 public:
  Error(rf_status status, std::string message, std::vector<int> ranks = {}, uint64_t call = 0)
      : status_(status),
        call_(call),
        details_(std::make_shared<Details>(Details{std::move(message), std::move(ranks)})) {}

  [[nodiscard]] const char* what() const noexcept override { return details_->message.c_str(); }
  [[nodiscard]] rf_status status() const { return status_; }
  // The ranks at fault, in rising order.
  [[nodiscard]] const std::vector<int>& ranks() const { return details_->ranks; }
  // The number of the collective at fault, or 0.
  [[nodiscard]] uint64_t call() const { return call_; }

 private:
  struct Details {
    std::string message;
    std::vector<int> ranks;
  };

  rf_status status_;
  uint64_t call_;
  std::shared_ptr<const Details> details_;  // Shared, so that copying cannot throw.
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throw_invalid(fmt::format_string<Args...> format,
                                                          Args&&... args) {
  throw Error(RF_ERROR_INVALID_ARGUMENT, fmt::format(format, std::forward<Args>(args)...));
}

// Throws RF_ERROR_SYSTEM: "cannot <action>: <text of the errno value>".
[[noreturn]] void throw_system(std::string_view action, int error_number);

[[nodiscard]] const char* status_name(rf_status status);

// "rank 3" or "ranks 0-2, 5", from ranks in rising order.
[[nodiscard]] std::string describe_ranks(std::span<const int> ranks);

}  // namespace rf
