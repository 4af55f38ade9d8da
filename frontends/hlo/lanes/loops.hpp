// Makes kernels of stateless lambdas.
#pragma once

#include <algorithm>
#include <concepts>
#include <span>

#include "lanes/kernel.hpp"

namespace rf::hlo {

template <typename T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;
template <typename T>
concept Real = std::integral<T> || std::floating_point<T>;
template <typename T>
concept Inexact = std::floating_point<T> || Complex<T>;

// visit(T()), for an element that is not narrow. A boolean is a byte.
template <typename Visit>
auto visit_element(Element element, const Visit& visit) {
  // NOLINTBEGIN(bugprone-branch-clone)
  // clang-format off
  switch (element) {
    case Element::kI8: return visit(int8_t());
    case Element::kI16: return visit(int16_t());
    case Element::kI32: return visit(int32_t());
    case Element::kI64: return visit(int64_t());
    case Element::kU16: return visit(uint16_t());
    case Element::kU32: return visit(uint32_t());
    case Element::kU64: return visit(uint64_t());
    case Element::kF32: return visit(float());
    case Element::kF64: return visit(double());
    case Element::kC64: return visit(std::complex<float>());
    case Element::kC128: return visit(std::complex<double>());
    default: return visit(uint8_t());
  }
  // clang-format on
  // NOLINTEND(bugprone-branch-clone)
}

// Function is given one element of each input, and the parameter too if it takes that.
template <typename Function, typename... In>
struct Loop {
  static auto apply(In... values, const Parameter& parameter) {
    if constexpr (std::invocable<Function, In...>) {
      return Function()(values...);
    } else {
      return Function()(values..., parameter);
    }
  }
  using Result = decltype(apply(In()..., Parameter()));
  using Out = std::conditional_t<std::same_as<Result, bool>, uint8_t, Result>;

  template <size_t... Index>
  static void each(const void* const* inputs, void* output, size_t count, Parameter parameter,
                   std::index_sequence<Index...> /*unused*/) {
    const std::array<const void*, sizeof...(In)> from = {inputs[Index]...};
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (size_t at = 0; at < count; ++at) {
      static_cast<Out*>(output)[at] = apply(static_cast<const In*>(from[Index])[at]..., parameter);
    }
  }

  static void run(const void* const* inputs, void* output, size_t count,
                  const Parameter& parameter) {
    each(inputs, output, count, parameter, std::index_sequence_for<In...>());
  }
};

// The same function, compiled for the widest vectors that this processor has.
template <auto Function>
struct Widest;

template <typename... Arguments, void (*Function)(Arguments...)>
struct Widest<Function> {
#if defined(__x86_64__) && !defined(RF_HLO_BASELINE_ONLY)
  [[gnu::flatten, gnu::target("avx2")]] static void avx2(Arguments... all) { Function(all...); }
  [[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] static void avx512(
      Arguments... all) {
    Function(all...);
  }
  static auto choose() {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      return &avx512;
    }
    return __builtin_cpu_supports("avx2") ? &avx2 : Function;
  }
#else
  static auto choose() { return Function; }
#endif
};

// Only what is common and vectorises is worth compiling three times.
enum Speed : bool { kPlain, kWide };

template <Speed Choice, typename Function, typename... In>
Kernel make_kernel() {
  if constexpr (Choice == kWide) {
    return Widest<&Loop<Function, In...>::run>::choose();
  } else {
    return &Loop<Function, In...>::run;
  }
}

template <Speed Choice, typename Function, typename T, typename... Rest>
TypedKernel make_typed_kernel(Element element) {
  if constexpr (std::invocable<Function, T, Rest...> ||
                std::invocable<Function, T, Rest..., Parameter>) {
    using Result = Loop<Function, T, Rest...>::Result;
    Element result =
        Complex<Result> ? (sizeof(Result) == 8 ? Element::kC64 : Element::kC128) : part_of(element);
    if (std::same_as<Result, bool>) result = Element::kBool;
    constexpr Speed kSpeed = std::same_as<T, float> ? Choice : kPlain;
    return {make_kernel<kSpeed, Function, T, Rest...>(), result};
  } else {
    return {};
  }
}

// For the types that the function's constraints let through.
template <int Arity, Speed Choice = kPlain, typename Function>
constexpr Operation operation(std::string_view name, Function /*function*/) {
  return {name, Arity, [](Element element) {
            return visit_element(element, [&]<typename T>(T) {
              if constexpr (Arity == 1) {
                return make_typed_kernel<Choice, Function, T>(element);
              } else {
                return make_typed_kernel<Choice, Function, T, T>(element);
              }
            });
          }};
}

inline const Operation* find_named(std::span<const Operation> operations, std::string_view name) {
  const auto found = std::ranges::find(operations, name, &Operation::name);
  return found == operations.end() ? nullptr : &*found;
}

}  // namespace rf::hlo
