// The functions that libFuzzer calls.
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "fuzz/fuzzer.hpp"

void rf::fuzz::require(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

// NOLINTBEGIN(readability-identifier-naming)

// If the last argument is a corpus, and no input to replay, adds the seeds to it.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::string corpus = (*arguments)[*count - 1];
  struct stat status{};
  if (stat(corpus.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return 0;
  for (int number = 0; const rf::Bytes& seed : rf::fuzz::make_seeds()) {
    std::FILE* file = std::fopen((corpus + "/seed" + std::to_string(number++)).c_str(), "wb");
    rf::fuzz::require(file != nullptr && std::fwrite(seed.data(), seed.size(), 1, file) == 1 &&
                      std::fclose(file) == 0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rf::fuzz::try_input(std::as_bytes(std::span(data, size)));
  return 0;
}

// NOLINTEND(readability-identifier-naming)
