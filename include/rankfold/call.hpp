// Turns ranges and options into a call of the C ABI. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <memory>
#include <ranges>
#include <rankfold/blocks.hpp>
#include <rankfold/comm_handle.hpp>
#include <rankfold/elements.hpp>
#include <rankfold/error.hpp>
#include <rankfold/options.hpp>
#include <rankfold/reducer.hpp>
#include <rankfold/request.hpp>
#include <string>
#include <type_traits>

namespace rankfold::detail {

// Only a user's function reduces a type that is no Element, and the library sees its bytes.
template <typename Range>
constexpr rf_dtype dtype_of() noexcept {
  if constexpr (Element<ElementOf<Range>>) {
    return static_cast<rf_dtype>(kDtypeOf<ElementOf<Range>>);
  } else {
    return RF_BYTE;
  }
}

// One call of function, which takes a communicator first and options last.
template <typename... Parameters>
class Call {
 public:
  using Function = rf_status (*)(rf_comm*, Parameters...);

  Call(const char* name, Function function, const std::shared_ptr<CommHandle>& handle,
       const CallOptions& options) noexcept
      : name_(name),
        function_(function),
        handle_(handle),
        options_(options),
        c_options_(to_c(options)) {}

  template <typename T>
  Call& with(const Reducer<T>& reducer) noexcept {
    reducer.add_to(c_options_);
    return *this;
  }

  // Refuses the call if there is a problem.
  Call& unless(const std::string& problem) {
    if (!problem.empty()) refuse(problem);
    return *this;
  }

  template <typename... Arguments>
  void run(Arguments... arguments) {
    check(launch(
        [&](const rf_call_options* given) { return function_(comm(), arguments..., given); }));
  }

  // For a collective whose ranges each hold some number of equal blocks.
  template <typename Send, typename Recv, typename... Extra>
  void exchange(const Send& send, size_t send_blocks, Recv& recv, size_t recv_blocks,
                Extra... extra) {
    const Equal sent{std::ranges::size(send), send_blocks};
    const Equal received{std::ranges::size(recv), recv_blocks};
    const size_t count = send_blocks == kIgnored ? received.size : sent.size / send_blocks;
    if (!sent.holds(count) || !received.holds(count)) refuse(misfit(sent, received));
    run(std::ranges::data(send), std::ranges::data(recv), count, dtype_of<Recv>(), extra...);
  }

 private:
  [[nodiscard]] rf_comm* comm() const noexcept { return handle_ ? handle_->comm : nullptr; }

  template <typename Invoke>
  rf_status launch(Invoke invoke) {
    return Launcher::launch(options_, c_options_, invoke);
  }

  template <typename Parameter>
  static Parameter zero_or(const rf_call_options* options) noexcept {
    if constexpr (std::is_same_v<Parameter, const rf_call_options*>) {
      return options;
    } else {
      return {};
    }
  }

  // The library must refuse this call too, so that it takes its number. Otherwise this rank's next
  // call would pair with the one that its peers are in now. No call takes 0 for every argument.
  [[noreturn]] void refuse(const std::string& problem) {
    const rf_status status = launch([&](const rf_call_options* given) {
      return function_(comm(), zero_or<Parameters>(given)...);
    });
    if (status != RF_ERROR_INVALID_ARGUMENT || comm() == nullptr) check(status);
    throw Error(Status::kInvalidArgument, name_ + (": " + problem));
  }

  const char* name_;
  Function function_;
  const std::shared_ptr<CommHandle>& handle_;
  const CallOptions& options_;
  rf_call_options c_options_;
};

}  // namespace rankfold::detail
