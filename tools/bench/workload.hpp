// One rank's buffers for a case: fresh inputs for every call, and the outputs they must give.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bench/backend.hpp"
#include "bench/case.hpp"
#include "bench/pattern.hpp"

namespace rf::bench {

class Workload {
 public:
  // Workloads that start in different phases have different data.
  Workload(Backend& backend, const Case& subject, size_t phase);

  // Moves on to the next call and writes its input, which differs from the last call's.
  void prepare();
  // As prepare, but first makes every element of the output wrong.
  void prepare_poisoned();
  [[nodiscard]] const Call& call() const { return call_; }
  // Elements of this rank's output that are not what the prepared call must give.
  [[nodiscard]] size_t count_wrong() const;

 private:
  using Buffer = std::shared_ptr<std::byte>;

  void advance();
  void write_input();
  [[nodiscard]] const Pattern& outputs() const { return folded_ ? *folded_ : inputs_; }
  // For each block of this rank's output, its position in outputs().
  [[nodiscard]] std::vector<size_t> output_positions() const;

  int rank_;
  int ranks_;
  bool root_rotates_;
  size_t block_bytes_;
  size_t input_count_;
  Pattern inputs_;
  std::optional<Pattern> folded_;
  Buffer send_buffer_;
  Buffer recv_buffer_;
  std::byte* input_ = nullptr;
  Call call_;
  // How far every rank's input has moved along the pattern.
  size_t phase_;
};

}  // namespace rf::bench
