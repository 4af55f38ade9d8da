// What the actions of steps do to symbols.
#pragma once

#include "schedule/schedule.hpp"
#include "schedule/symbols.hpp"

namespace rf::schedule {

// A position in the runs of an operand.
class RunReader {
 public:
  explicit RunReader(const Runs& runs) : run_(runs.data()) {}

  [[nodiscard]] size_t bytes_left_in_run() const { return run_->bytes - taken_; }

  // At most what is left in the run.
  Run take(size_t bytes) {
    const Run run = run_->slice(taken_, bytes);
    taken_ += bytes;
    if (taken_ == run_->bytes) *this = RunReader(run_ + 1);
    return run;
  }

 private:
  explicit RunReader(const Run* run) : run_(run) {}

  const Run* run_;
  size_t taken_ = 0;
};

class SymbolicFold {
 public:
  SymbolicFold(const Specification& specification, Expressions& expressions)
      : specification_(specification), expressions_(expressions) {}

  // Takes that many bytes from each operand, and replaces result. Throws a flaw if an operand has
  // the wrong form.
  void compute(const Step& step, const Part& part, size_t bytes,
               std::span<RunReader* const> operands, Runs& result);

 private:
  [[nodiscard]] Run copy(RunReader& operand, size_t bytes) const;
  [[nodiscard]] Run fold(const Step& step, const Part& part, std::span<RunReader* const> operands,
                         size_t bytes);

  const Specification& specification_;
  Expressions& expressions_;
  std::vector<Expression> terms_;
};

}  // namespace rf::schedule
