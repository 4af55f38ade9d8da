#include "program.hpp"

#include <algorithm>
#include <atomic>

#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

const Function& only_entry(const Module& module, const std::string& wanted) {
  const Functions entries = module.entries(wanted);
  if (entries.size() == 1) return *entries[0];
  std::string names;
  for (const Function* entry : entries) names += fmt::format(" @{}", entry->name);
  refuse("{} has no @main; choose a function from:{}", module.section->source->name(), names);
}

bool starts_with_one(const Type& type) { return type.rank() > 0 && type.shape[0] == 1; }

// With a world of another size, a program of one rank runs on each alone.
rf_comm* choose_world(const Program& program, rf_comm* world) {
  const int size = world != nullptr ? rf_comm_size(world) : 1;
  if (size == program.ranks()) return world;
  if (program.ranks() == 1) return nullptr;
  refuse("the program runs on {} ranks ({}), but the job has {}", program.ranks(),
         describe(program.lowering().grid), size);
}

}  // namespace

Section only_section(std::string name, std::string text) {
  const auto source = std::make_shared<const Source>(std::move(name), std::move(text));
  std::vector<Section> sections = split_sections(source);
  if (sections.empty()) refuse("{} holds no program", source->name());
  if (sections.size() > 1) {
    refuse("{} holds {} programs between lines of // -----, and only one can be run",
           source->name(), sections.size());
  }
  return std::move(sections[0]);
}

Program::Program(Section section, const Choices& choices)
    : module_(parse(std::move(section), knows_op)),
      entry_(only_entry(module_, choices.function)),
      lowering_(module_, {&entry_}, choices.grid) {
  Builder builder(module_, lowering_, find_op);
  block_ = builder.build(entry_);
  arguments_ = module_.types_of(entry_.body().arguments);
  results_ = module_.types_of(entry_.body().ops.back().operands);
  notes_ = lowering_.notes(builder.computes_on_wholes);
  if (lowering_.leaves_partitions_to_compiler()) lowering_.grid.partitions = 1;
  copies_ = lowering_.is_per_rank ? ranks() : lowering_.grid.replicas;
}

Dims Program::stacked(const Dims& shape) const {
  if (copies_ == 1) return shape;
  // pmap gives each replica's arguments and results a leading dimension of 1.
  const bool replaces_first = module_.name.starts_with("pmap") && !shape.empty() && shape[0] == 1 &&
                              std::ranges::all_of(results_, starts_with_one);
  return Dims{copies_} + part(shape, replaces_first ? 1 : 0, shape.size());
}

Types Program::results() const {
  Types types = results_;
  for (Type& type : types) type.shape = stacked(type.shape);
  return types;
}

void Program::check_input_count(size_t count) const {
  if (count == arguments_.size()) return;
  const bool may_be_pruned = module_.name.starts_with("jit_") && count > arguments_.size();
  refuse("@{} takes {} input{} {}, but got {}{}", entry_.name, arguments_.size(),
         arguments_.size() == 1 ? "" : "s", describe(arguments_), count,
         may_be_pruned ? "; jax.jit drops unused arguments, unless keep_unused=True" : "");
}

void Program::check_input(size_t index, std::string_view name, std::string_view type_name,
                          const Dims& shape) const {
  const Type& wanted = arguments_[index];
  const std::string_view wanted_name = info(wanted.element).numpy_name;
  if (type_name == wanted_name && (shape == wanted.shape || shape == stacked(wanted.shape))) return;
  const std::string alternative =
      copies_ == 1 ? ""
                   : fmt::format(", or {} for a part on each {}", describe(stacked(wanted.shape)),
                                 lowering_.is_per_rank ? "rank" : "replica");
  refuse("{} is {} of shape {}, but argument {} of @{} is {}: {} of shape {}{}", name, type_name,
         describe(shape), index, entry_.name, describe(wanted), wanted_name, describe(wanted.shape),
         alternative);
}

Runner::Runner(const Program& program, rf_comm* world, Poll poll)
    : program_(program), rank_(program.lowering(), choose_world(program, world), std::move(poll)) {}

Tensor Runner::stack(const Tensor& own) const {
  const Tensor send = own.dense();
  const int ranks = program_.ranks();
  const Tensor all = Tensor::allocate({own.element(), Dims{ranks} + own.shape()});
  check(rf_all_gather(rank_.channel(-1), send.data, all.data, own.type.count(),
                      dtype_for_copies(own.element()), nullptr));
  return all.sliced(0, 0, program_.copies_, ranks / program_.copies_)
      .reshaped(program_.stacked(own.shape()));
}

Tensors Runner::run(Tensors inputs) {
  const int copy = rank_.number() / (program_.ranks() / program_.copies_);
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Dims& shape = program_.arguments_[at].shape;
    if (inputs[at].shape() != shape) inputs[at] = inputs[at].sliced(0, copy, 1).reshaped(shape);
  }
  try {
    Tensors results = program_.block_->run(rank_, std::move(inputs));
    for (Tensor& result : results) {
      if (program_.copies_ > 1) result = stack(result);
      result = std::move(result).writable();
    }
    return results;
  } catch (const std::exception&) {
    rank_.abort();
    throw;
  }
}

void Runner::finish() const { check(rf_barrier(rank_.channel(-1), nullptr)); }

int64_t run_test_case(Section section) {
  const Program program(std::move(section), {});
  program.check_input_count(0);
  std::atomic<int64_t> checks = 0;
  run_on_threads(program.lowering(), [&](Rank& rank) {
    (void)program.block_->run(rank, {});
    checks += rank.checks_passed;
  });
  return checks;
}

}  // namespace rf::hlo
