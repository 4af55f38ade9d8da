// A StableHLO program that has been read and checked, and the rank that runs it.
#pragma once

#include "graph/block.hpp"

namespace rf::hlo {

struct Choices {
  GridChoice grid{};
  // Empty for @main, or the only function that no other calls.
  std::string function{};
};

// Throws unless the source holds exactly one module.
[[nodiscard]] Section only_section(std::string name, std::string text);

class Program {
 public:
  Program(Section section, const Choices& choices);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] const Lowering& lowering() const { return lowering_; }
  [[nodiscard]] int ranks() const { return lowering_.grid.ranks(); }
  [[nodiscard]] const Types& arguments() const { return arguments_; }
  // As Runner::run gives them.
  [[nodiscard]] Types results() const;
  // What a user should know of how it runs.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // Each throws an error that names both sides. type_name is NumPy's.
  void check_input_count(size_t count) const;
  void check_input(size_t index, std::string_view name, std::string_view type_name,
                   const Dims& shape) const;

 private:
  friend class Runner;
  friend int64_t run_test_case(Section section);

  // With a part for each rank or replica that has values of its own.
  [[nodiscard]] Dims stacked(const Dims& shape) const;

  Module module_;
  const Function& entry_;
  Lowering lowering_;
  std::optional<Block> block_;
  Types arguments_;
  Types results_;
  std::vector<std::string> notes_;
  int copies_ = 1;
};

class Runner {
 public:
  // A collective on world, which may be null for a program of one rank. Both must outlive this.
  Runner(const Program& program, rf_comm* world, Poll poll = nullptr);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { release_spare_memory(); }

  // A collective. All ranks give the whole inputs, which have been checked, and get the whole
  // results, dense and as their own. A failure ends the other ranks' calls too.
  [[nodiscard]] Tensors run(Tensors inputs);
  // A collective, after which ranks may leave. It throws if another rank has failed.
  void finish() const;

 private:
  [[nodiscard]] Tensor stack(const Tensor& own) const;

  const Program& program_;
  Rank rank_;
};

// Runs a case of a test file with threads as ranks, and gives how many checks held.
[[nodiscard]] int64_t run_test_case(Section section);

}  // namespace rf::hlo
