#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "program.hpp"

namespace rf::hlo {

// The message of the failure that work throws, or "".
template <typename Work>
std::string failure_of(const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "";
}

inline std::string repeat(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

inline std::string replace_all(std::string text, std::string_view old, std::string_view wanted) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += wanted.size()) {
    text.replace(at, old.size(), wanted);
  }
  return text;
}

}  // namespace rf::hlo
