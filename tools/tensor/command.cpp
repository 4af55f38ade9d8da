#include "tensor/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "print.hpp"
#include "tensor/output.hpp"

namespace rf::tensor_tool {
namespace {

using tools::print;

// The op's family, or all three, for the memory that --memory names, or both.
std::vector<Family> all_families(const Flags& flags) {
  std::vector<Family> families;
  for (const bool is_on_device : {false, true}) {
    if (flags.has("--memory") && is_on_device != asks_for_device(flags)) continue;
    for (const auto& [name, op] :
         {std::pair("gather", ops::Op::kGather), std::pair("scatter", ops::Op::kScatterElements),
          std::pair("max_pool", ops::Op::kMaxPool)}) {
      const auto variants = ops::variants_of(op, is_on_device);
      if (flags.op && variants != ops::variants_of(*flags.op, is_on_device)) continue;
      families.push_back({name, is_on_device, variants});
    }
  }
  return families;
}

// With only the variants that --variant names.
std::vector<Family> chosen_families(const Flags& flags) {
  const std::string_view wanted = flags.get("--variant", "all");
  const std::vector<std::string_view> names = split(wanted == "all" ? "" : wanted, ",");
  std::vector<Family> families = all_families(flags);
  std::vector<std::string_view> known;
  for (Family& family : families) {
    for (const ops::VariantInfo* variant : family.variants) known.emplace_back(variant->name);
    std::erase_if(family.variants, [&](const ops::VariantInfo* variant) {
      return !names.empty() && std::ranges::count(names, std::string_view(variant->name)) == 0;
    });
  }
  for (const std::string_view name : names) {
    if (std::ranges::count(known, name) != 0) continue;
    throw_invalid("--variant is '{}'; choose from {}", name, fmt::join(known, ", "));
  }
  std::erase_if(families, [](const Family& family) { return family.variants.empty(); });
  return families;
}

void run_explain(const Flags& flags) {
  if (!flags.has("--x")) {
    print(list_variants(chosen_families(flags), flags.has("--json")));
    return;
  }
  const Request request = read_request(flags);
  if (request.plans.size() != 1) {
    throw_invalid("--variant is '{}'; explain takes one", flags.get("--variant"));
  }
  print(explain(request, flags.has("--json")));
}

void run_bench(Flags flags, Words words) {
  if (asks_for_device(flags)) {
    throw_invalid("--memory is 'cuda', but bench times only host memory; use bench/gpu/run");
  }
  flags.values["--memory"] = "host";
  std::vector<Row> rows;
  const auto measure = [&](const Flags& call, const std::string& arguments) {
    for (const Timing& timing : time_request(read_request(call))) {
      rows.push_back({arguments, timing});
      if (!flags.has("--json"))
        print((rows.size() == 1 ? table_header() : "") + table_row(rows.back()));
    }
  };
  if (flags.has("--x")) {
    measure(flags, fmt::format("{}", fmt::join(words, " ")));
  } else {
    for (const Family& family : chosen_families(flags)) {
      for (const ops::VariantInfo* variant : family.variants) {
        Flags example = read_example(variant->example, flags);
        example.values["--variant"] = variant->name;
        measure(example, variant->example);
      }
    }
  }
  if (flags.has("--json")) print(json_document(rows));
}

}  // namespace

void run_command(Command command, Words words) {
  if (std::ranges::any_of(words, [](auto word) { return word == "-h" || word == "--help"; })) {
    print(help_text(command));
  } else if (command == Command::kExplain) {
    run_explain(read_flags(command, words));
  } else {
    run_bench(read_flags(command, words), words);
  }
}

}  // namespace rf::tensor_tool
