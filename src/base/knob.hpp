#pragma once
#include <cstdlib>
#define KNOB(name, fallback)                                      \
  ([&]() -> size_t {                                              \
    static const char* v = std::getenv("K_" #name);               \
    static const size_t x = v ? std::strtoull(v, nullptr, 0) : 0; \
    return v ? x : (fallback);                                    \
  }())
