#include "tensor/output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace rf::tensor_tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kColumns = "{:<22} {:>7} {:>12} {:>11} {:>7} {:>7} {:>7}  {}\n";

double gigabytes_per_second(int64_t bytes, double seconds) {
  return static_cast<double>(bytes) / seconds / 1e9;
}

}  // namespace

std::string list_variants(std::span<const Family> families, bool json) {
  Json list = Json::array();
  std::string text;
  for (const Family& family : families) {
    text += fmt::format("{}Variants of {}{}, in the order in which they are tried:\n",
                        text.empty() ? "" : "\n", family.name,
                        family.is_on_device ? " on CUDA memory" : "");
    for (const ops::VariantInfo* variant : family.variants) {
      text +=
          fmt::format("  {}: {}\n      {}\n", variant->name, variant->summary, variant->example);
      list.push_back({{"family", family.name},
                      {"memory", family.is_on_device ? "cuda" : "host"},
                      {"name", variant->name},
                      {"summary", variant->summary},
                      {"example", variant->example}});
    }
  }
  return json ? Json{{"variants", list}}.dump(2) + '\n' : text;
}

std::string explain(const Request& request, bool json) {
  const ops::Plan& plan = request.plans.front();
  const ops::Shape& shape = request.call[ops::kOut].shape;
  std::vector<std::string> kernels;
  for (const kernels::KernelKey& key : plan.kernels()) kernels.push_back(ops::describe(key));
  std::vector<std::string> others;
  for (const ops::VariantInfo* variant : ops::variants_serving(request.call, request.machine)) {
    if (variant != &plan.variant()) others.emplace_back(variant->name);
  }
  if (json) {
    const Json facts = {{"op", ops::kOpNames[static_cast<size_t>(request.call.op)]},
                        {"variant", plan.variant().name},
                        {"summary", plan.variant().summary},
                        {"kernels", kernels},
                        {"out_shape", std::vector(shape.begin(), shape.end())},
                        {"threads", plan.needs().threads},
                        {"scratch_bytes", plan.needs().scratch_bytes()},
                        {"other_variants", others}};
    return facts.dump(2) + '\n';
  }
  for (auto* list : {&kernels, &others}) {
    if (list->empty()) list->emplace_back("none");
  }
  return fmt::format(
      "variant         {}: {}\n"
      "kernels         {}\n"
      "output shape    {}\n"
      "threads         {}\n"
      "scratch         {} bytes\n"
      "other variants  {}\n",
      plan.variant().name, plan.variant().summary, fmt::join(kernels, "\n                "),
      ops::describe(shape), plan.needs().threads, plan.needs().scratch_bytes(),
      fmt::join(others, ", "));
}

std::string table_header() {
  return fmt::format(kColumns, "# variant", "threads", "time (us)", "bytes", "GB/s", "copy",
                     "of copy", "call");
}

std::string table_row(const Row& row) {
  const Timing& timing = row.timing;
  const auto rate = [&](double seconds) {
    return fmt::format("{:.1f}", gigabytes_per_second(timing.bytes, seconds));
  };
  return fmt::format(kColumns, timing.variant->name, timing.threads,
                     fmt::format("{:.2f}", timing.seconds * 1e6), timing.bytes,
                     rate(timing.seconds), rate(timing.copy_seconds),
                     fmt::format("{:.2f}", timing.copy_seconds / timing.seconds), row.arguments);
}

std::string json_document(std::span<const Row> rows) {
  Json results = Json::array();
  for (const auto& [arguments, timing] : rows) {
    results.push_back({{"call", arguments},
                       {"variant", timing.variant->name},
                       {"threads", timing.threads},
                       {"time_us", timing.seconds * 1e6},
                       {"bytes", timing.bytes},
                       {"gbps", gigabytes_per_second(timing.bytes, timing.seconds)},
                       {"copy_gbps", gigabytes_per_second(timing.bytes, timing.copy_seconds)},
                       {"of_copy", timing.copy_seconds / timing.seconds}});
  }
  return Json{{"version", rf_version()}, {"results", results}}.dump(2) + '\n';
}

}  // namespace rf::tensor_tool
