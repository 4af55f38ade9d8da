#include "schedule/symbolic_fold.hpp"

namespace rf::schedule {

void SymbolicFold::compute(const Step& step, const Part& part, size_t bytes,
                           std::span<RunReader* const> operands, Runs& result) {
  result.clear();
  if (step.action == Action::kZero) {
    result.push_back({Form::kZero, 0, 0, bytes});
    return;
  }
  while (bytes != 0) {
    size_t length = bytes;
    for (const RunReader* operand : operands) {
      length = std::min(length, operand->bytes_left_in_run());
    }
    append(result, step.action == Action::kCopy ? copy(*operands[0], length)
                                                : fold(step, part, operands, length));
    bytes -= length;
  }
}

Run SymbolicFold::copy(RunReader& operand, size_t bytes) const {
  const Run run = operand.take(bytes);
  if (run.form == Form::kPartial && specification_.growth > 1) {
    throw_flaw("it copies {}, which is wider than its elements", describe(run, expressions_));
  }
  return run;
}

Run SymbolicFold::fold(const Step& step, const Part& part, std::span<RunReader* const> operands,
                       size_t bytes) {
  const bool folds_inputs = step.action == Action::kFold;
  size_t offset = 0;
  terms_.clear();
  for (size_t index = 0; index < operands.size(); ++index) {
    const Run run = operands[index]->take(bytes);
    const bool takes_input =
        folds_inputs || (index == step.source_index && part.source.region == Region::kInput);
    if (run.form != (takes_input ? Form::kInput : Form::kPartial)) {
      throw_flaw("operand {} must be {}, but is {}", index,
                 takes_input ? "an input" : "a partial result", describe(run, expressions_));
    }
    if (folds_inputs && specification_.scale_bytes != 0 && run.expression != index) {
      throw_flaw("it applies the scale of rank {} to {}", index, describe(run, expressions_));
    }
    if (index == 0) offset = run.offset;
    if (run.offset != offset) {
      throw_flaw("it folds offset {} of the inputs with offset {}", offset, run.offset);
    }
    terms_.push_back(run.expression);
  }
  if (offset % specification_.element_bytes != 0 || bytes % specification_.element_bytes != 0) {
    throw_flaw("it folds {} bytes at offset {}, which splits an element", bytes, offset);
  }
  const Expression expression = expressions_.fold(terms_);
  if (step.action == Action::kComplete && step.terms != expressions_.terms(expression)) {
    throw_flaw("it claims {} terms, but folds {}", step.terms, expressions_.terms(expression));
  }
  return {step.action == Action::kCombine ? Form::kPartial : Form::kFinal, expression, offset,
          bytes};
}

}  // namespace rf::schedule
