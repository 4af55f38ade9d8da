// What each fuzz target defines, and what they share.
#pragma once

#include <algorithm>
#include <optional>
#include <source_location>
#include <span>
#include <vector>

#include "base/wire.hpp"

namespace rf::fuzz {

using Input = std::span<const std::byte>;

// Inputs to start from, made by the encoders.
[[nodiscard]] std::vector<Bytes> make_seeds();
void try_input(Input input);

// Aborts, so that libFuzzer saves the input.
void require(bool holds, std::source_location where = std::source_location::current());

// Empty if the decoder refuses its input, which it may do in only one way.
template <typename Decode>
auto unless_malformed(const Decode& decode) -> std::optional<decltype(decode())> {
  try {
    return decode();
  } catch (const Error& error) {
    require(error.status() == RF_ERROR_INTERNAL);
    return std::nullopt;
  }
}

// Both remove what they give from the front of input, and make do with less if it runs out.
inline Input take_bytes(Input& input, size_t count) {
  const Input front = input.first(std::min(count, input.size()));
  input = input.subspan(front.size());
  return front;
}

template <WireValue T>
T take(Input& input) {
  T value{};
  std::ranges::copy(take_bytes(input, sizeof value), reinterpret_cast<std::byte*>(&value));
  return value;
}

inline Bytes operator+(Bytes front, Input back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

template <WireValue... T>
Bytes bytes_of(const T&... values) {
  WireWriter writer;
  (writer.put(values), ...);
  return writer.bytes();
}

}  // namespace rf::fuzz
