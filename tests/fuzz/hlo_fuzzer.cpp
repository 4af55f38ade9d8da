// Any text is read and lowered, or refused with the one kind of failure.
#include <filesystem>
#include <fstream>

#include "fuzz/fuzzer.hpp"
#include "lowering/lowering.hpp"

namespace rf::fuzz {
namespace {

std::vector<hlo::Section> sections_of(std::string text) {
  return split_sections(std::make_shared<const hlo::Source>("input", std::move(text)));
}

bool is_common_op(std::string_view name) { return name != "stablehlo.convolution"; }

void lower(const hlo::Module& module) {
  hlo::Functions all;
  for (const auto& [name, function] : module.functions) all.push_back(&function);
  for (const hlo::Op* op : module.reachable_ops(all)) {
    if (const std::optional<hlo::Attribute> value = op->find("value")) (void)value->dense();
  }
  const hlo::Lowering lowering(module, all, {});
  for (const hlo::Split& split : lowering.splits) {
    require(std::ssize(split.keys) == lowering.grid.ranks());
    require(std::ranges::max(split.keys) < lowering.grid.ranks());
  }
}

}  // namespace

std::vector<Bytes> make_seeds() {
  std::vector<Bytes> seeds;
  for (const auto& file : std::filesystem::directory_iterator(RANKFOLD_HLO_CASES)) {
    std::ifstream in(file.path());
    for (const hlo::Section& section : sections_of({std::istreambuf_iterator(in), {}})) {
      const auto text = section.source->text().substr(section.begin, section.end - section.begin);
      seeds.push_back(Bytes() + std::as_bytes(std::span(text)));
    }
  }
  return seeds;
}

void try_input(Input input) {
  try {
    for (hlo::Section& section :
         sections_of({reinterpret_cast<const char*>(input.data()), input.size()})) {
      lower(parse(std::move(section), is_common_op));
    }
  } catch (const hlo::Failure& failure) {
    require(failure.status() == hlo::Status::kInvalidArgument ||
            failure.status() == hlo::Status::kUnsupported);
  }
}

}  // namespace rf::fuzz
