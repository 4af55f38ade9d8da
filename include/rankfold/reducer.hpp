// What a reduction takes: its op, and its ranges. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <rankfold/elements.hpp>
#include <type_traits>

namespace rankfold {

// As Input, Output and OutputFor, but a function can also reduce types that are no Element.
template <typename Range>
concept Operands =
    detail::Contiguous<const Range> && std::is_trivially_copyable_v<ElementOf<Range>>;

template <typename Range>
concept Results = detail::Writable<Range> && std::is_trivially_copyable_v<ElementOf<Range>>;

template <typename Range, typename Send>
concept ResultsFor =
    Results<Range> && (std::same_as<ElementOf<Range>, ElementOf<Send>> || OutputFor<Range, Send>);

// An Op, or a function that returns `left op right` for two values of T. left comes from the lower
// ranks. The function may run on any thread, and must neither throw nor call into rankfold.
template <typename T>
class Reducer {
 public:
  Reducer(Op op) noexcept
    requires Element<T>
      : op_(static_cast<rf_op>(op)) {}

  // A function object that has state is not copied, and must last as long as the call's ranges.
  template <typename Given>
    requires std::is_invocable_r_v<T, const std::decay_t<Given>&, const T&, const T&>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Reducer cannot be invoked.
  Reducer(Given&& function) noexcept : function_(apply<std::decay_t<Given>>) {
    using Function = std::decay_t<Given>;
    static_assert(sizeof(T) <= RF_MAX_USER_ELEMENT_SIZE);
    if constexpr (std::is_pointer_v<Function>) {
      context_ = reinterpret_cast<void*>(static_cast<Function>(function));
    } else if constexpr (!kIsStateless<Function>) {
      static_assert(std::is_lvalue_reference_v<Given>,
                    "a call may outlive a temporary: keep a function that has state in a variable");
      context_ = const_cast<Function*>(std::addressof(function));
    }
  }

  // The arguments of the C call.
  [[nodiscard]] rf_op op() const noexcept { return op_; }
  void add_to(rf_call_options& options) const noexcept {
    options.user_function = function_;
    options.user_context = context_;
    if constexpr (!Element<T>) options.user_element_size = sizeof(T);
  }

 private:
  template <typename Function>
  static constexpr bool kIsStateless =
      std::is_empty_v<Function> && std::is_default_constructible_v<Function>;

  template <typename Function>
  static decltype(auto) function_at([[maybe_unused]] void* context) {
    if constexpr (std::is_pointer_v<Function>) {
      return reinterpret_cast<Function>(context);
    } else if constexpr (kIsStateless<Function>) {
      return Function();
    } else {
      return *static_cast<const Function*>(context);
    }
  }

  template <typename Function>
  // NOLINTNEXTLINE(bugprone-exception-escape): an exception cannot cross the C ABI.
  static void apply(void* context, const void* left, void* right, size_t count) noexcept {
    const auto& function = function_at<Function>(context);
    const auto* lefts = static_cast<const T*>(left);
    const auto* rights = static_cast<const T*>(right);
    for (size_t i = 0; i < count; ++i) {
      static_cast<T*>(right)[i] = static_cast<T>(function(lefts[i], rights[i]));
    }
  }

  rf_op op_ = RF_USER;
  rf_user_function function_ = nullptr;
  void* context_ = nullptr;
};

template <typename Range>
using ReducerOf = Reducer<ElementOf<Range>>;

}  // namespace rankfold
