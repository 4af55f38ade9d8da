#include "report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/body.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

using Json = nlohmann::ordered_json;

// In the order of Pattern, and of Reducer::Known.
constexpr std::array kCallNames = {"all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                                   "send_recv",  "broadcast",  "reduce"};
constexpr std::array kReductionNames = {"user", "user", "sum", "prod", "min",
                                        "max",  "and",  "or",  "xor"};

// Checks all ops, and notes what stands in the way of running them.
struct Trial {
  Trial(const Module& module, const Lowering& lowering, const Functions& roots) {
    for (const Function* root : roots) {
      try {
        Builder builder(module, lowering, find_op);
        (void)builder.build(*root);
        computes_on_wholes |= builder.computes_on_wholes;
      } catch (const Failure& failure) {
        if (failure.status() != Status::kUnsupported) throw;
        const std::string_view message = failure.what();
        obstacle = message.substr(0, message.find('\n'));
        obstacle.erase(obstacle.find(" error:"), std::string_view(" error:").size());
      }
    }
  }

  bool computes_on_wholes = false;
  std::string obstacle;
};

const char* name_reduction(const Module& module, const Lowering& lowering, const Op& op) {
  const Region& body = op.regions[0];
  try {
    if (body.arguments.size() != 2) return "user";
    return kReductionNames[recognise(Builder(module, lowering, find_op).build_region(body))];
  } catch (const std::exception&) {
    return "user";  // It uses values from around it, or an op that cannot run.
  }
}

Json start_entry(const Op& op) {
  const auto [line, column] = op.section->source->locate(op.at);
  const std::string_view name = op.call_target().empty() ? op.name : op.call_target();
  return {{"op", name.substr(name.find('.') + 1)}, {"line", line}, {"column", column}};
}

Json describe_channel(int channel) { return channel < 0 ? Json() : Json(channel); }

Json describe_transfer(const Collective& collective, const Transfer& transfer) {
  const auto dim_if = [](bool is_so, int64_t dim) { return is_so ? Json(dim) : Json(); };
  return {{"operand", describe(transfer.operand)},
          {"result", describe(transfer.result)},
          {"calls", transfer.calls},
          {"count", transfer.count},
          {"pack_dim", dim_if(transfer.rearranges_operand, collective.split_dim)},
          {"unpack_dim", dim_if(transfer.rearranges_result, collective.concat_dim)}};
}

Json describe_collective(const Module& module, const Lowering& lowering, const Collective& each) {
  Json entry = start_entry(*each.op);
  entry["mode"] = kModeNames[static_cast<size_t>(each.mode)];
  entry["call"] = kCallNames[static_cast<size_t>(each.pattern)];
  if (!each.op->regions.empty()) entry["reduction"] = name_reduction(module, lowering, *each.op);
  if (each.pattern == Pattern::kBroadcast || each.pattern == Pattern::kReduce) {
    entry["root"] = each.has_dynamic_root ? Json("dynamic") : Json(0);
  }
  if (each.split_dim >= 0) entry["split_dim"] = each.split_dim;
  if (each.concat_dim >= 0) entry["concat_dim"] = each.concat_dim;
  entry["split"] = describe_channel(each.channel);
  if (each.pattern == Pattern::kPermute) {
    entry["send_to"] = each.send_to;
    entry["receive_from"] = each.receive_from;
  } else {
    const Split split(each.rank_groups(lowering.grid), lowering.grid.ranks());
    entry["colors"] = split.colors;
    entry["keys"] = split.keys;
  }
  for (const Transfer& transfer : each.transfers) {
    entry["transfers"].push_back(describe_transfer(each, transfer));
  }
  return entry;
}

Json describe_boundary(const Boundary& boundary) {
  Json entry = start_entry(*boundary.op);
  const auto describe_tiling = [](const Tiling& tiling) {
    return Json{{"whole", describe(tiling.whole)}, {"shard", describe(tiling.shard())}};
  };
  for (const char* list : {"inputs", "outputs"}) entry[list] = Json::array();
  for (const Tiling& tiling : boundary.inputs) entry["inputs"].push_back(describe_tiling(tiling));
  for (const Tiling& tiling : boundary.outputs) {
    Json& output = entry["outputs"].emplace_back(describe_tiling(tiling));
    if (!tiling.unreduced.empty())
      output["all_reduce"] = describe_channel(tiling.unreduced_channel);
    if (!tiling.groups.empty()) output["all_gather"] = describe_channel(tiling.channel);
  }
  return entry;
}

Json describe_functions(const Module& module, const Functions& roots, const GridChoice& grid) {
  const Lowering lowering(module, roots, grid);
  const Trial trial(module, lowering, roots);
  Json notes = lowering.notes(trial.computes_on_wholes);
  if (!trial.obstacle.empty()) notes.push_back("it cannot be run: " + trial.obstacle);

  Json report = {{"module", module.name},
                 {"replicas", lowering.grid.replicas},
                 {"partitions", lowering.grid.partitions},
                 {"ranks", lowering.grid.ranks()},
                 {"inferred", lowering.is_inferred},
                 {"notes", notes}};
  for (const char* list : {"splits", "collectives", "boundaries"}) report[list] = Json::array();
  for (const Split& split : lowering.splits) {
    report["splits"].push_back({{"colors", split.colors}, {"keys", split.keys}});
  }
  for (const Collective& each : lowering.collectives) {
    report["collectives"].push_back(describe_collective(module, lowering, each));
  }
  for (const Boundary& each : lowering.boundaries) {
    report["boundaries"].push_back(describe_boundary(each));
  }
  return report;
}

std::vector<Json> describe_module(const Module& module, const Choices& choices) {
  const Functions roots = module.entries(choices.function);
  std::vector<Json> reports;
  // The programs of a test file say more than the function that checks them.
  for (const Op* op : module.reachable_ops(roots)) {
    if (op->name != "interpreter.run_parallel") continue;
    ParallelRun run(module, *op);
    std::ranges::sort(run.functions, {}, &Function::name);
    run.functions.erase(std::unique(run.functions.begin(), run.functions.end()),
                        run.functions.end());
    if (choices.grid.replicas) run.grid.replicas = choices.grid.replicas;
    if (choices.grid.partitions) run.grid.partitions = choices.grid.partitions;
    reports.push_back(describe_functions(module, run.functions, run.grid));
  }
  if (!reports.empty()) return reports;
  try {
    reports.push_back(describe_functions(module, roots, choices.grid));
  } catch (const Failure&) {
    // Functions that do not call each other need not share a grid.
    if (roots.size() == 1) throw;
    for (const Function* root : roots)
      reports.push_back(describe_functions(module, {root}, choices.grid));
  }
  return reports;
}

std::string as_word(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string channel_text(const Json& channel) {
  return channel.is_null() ? "the world" : "split " + channel.dump();
}

std::string by_rank(std::string_view label, const Json& numbers) {
  std::string line = fmt::format("  {:<14}", label);
  for (const Json& number : numbers) line += number < 0 ? " -" : " " + number.dump();
  return line + '\n';
}

std::string collective_text(const Json& entry) {
  std::string text =
      fmt::format("\nline {}: {}, {}, on {}\n", entry["line"].dump(), as_word(entry["op"]),
                  as_word(entry["mode"]), channel_text(entry["split"]));
  text +=
      entry.contains("colors")
          ? by_rank("color by rank", entry["colors"]) + by_rank("key by rank", entry["keys"])
          : by_rank("sends to", entry["send_to"]) + by_rank("receives from", entry["receive_from"]);
  for (const Json& transfer : entry["transfers"]) {
    text += fmt::format("  {} -> {}\n", as_word(transfer["operand"]), as_word(transfer["result"]));
    if (!transfer["pack_dim"].is_null()) {
      text += fmt::format("    move the blocks of dimension {} to the front\n",
                          transfer["pack_dim"].dump());
    }
    text += fmt::format("    {}(count={}", as_word(entry["call"]), transfer["count"].dump());
    if (entry.contains("reduction")) text += ", " + as_word(entry["reduction"]);
    if (entry.contains("root")) text += ", root=" + as_word(entry["root"]);
    text += transfer["calls"] == 1
                ? ")\n"
                : fmt::format("), {} times: once for each index of the outer dimensions\n",
                              transfer["calls"].dump());
    if (!transfer["unpack_dim"].is_null()) {
      text += fmt::format("    move the ranks' blocks from the front into dimension {}\n",
                          transfer["unpack_dim"].dump());
    }
  }
  return text;
}

std::string boundary_text(const Json& entry) {
  std::string text = fmt::format("\nline {}: {}\n", entry["line"].dump(), as_word(entry["op"]));
  for (const Json& input : entry["inputs"]) {
    text += fmt::format("  in:  {} -> {}\n", as_word(input["whole"]), as_word(input["shard"]));
  }
  for (const Json& output : entry["outputs"]) {
    text += fmt::format("  out: {} -> {}", as_word(output["shard"]), as_word(output["whole"]));
    for (const char* call : {"all_reduce", "all_gather"}) {
      if (output.contains(call))
        text += fmt::format(", by {} on {}", call, channel_text(output[call]));
    }
    text += '\n';
  }
  return text;
}

std::string module_text(const Json& report) {
  const std::string name = report["module"];
  const Grid grid = {report["replicas"], report["partitions"]};
  const auto counted = [](size_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::string text = fmt::format("{}{}: {}, {}, {}\n", name.empty() ? "" : "@" + name + " on ",
                                 describe(grid), counted(grid.ranks(), "rank"),
                                 counted(report["collectives"].size(), "collective"),
                                 counted(report["splits"].size(), "split"));
  for (const Json& note : report["notes"]) text += fmt::format("note: {}\n", as_word(note));
  std::multimap<size_t, std::string> by_line;
  for (const Json& each : report["boundaries"]) by_line.emplace(each["line"], boundary_text(each));
  for (const Json& each : report["collectives"])
    by_line.emplace(each["line"], collective_text(each));
  for (const auto& [line, entry] : by_line) text += entry;
  return text;
}

}  // namespace

std::string report_lowering(std::string name, std::string text, const Choices& choices,
                            Format format) {
  const auto source = std::make_shared<const Source>(std::move(name), std::move(text));
  std::string all;
  for (Section& section : split_sections(source)) {
    for (const Json& report : describe_module(parse(std::move(section), knows_op), choices)) {
      all += format == Format::kJson
                 ? report.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'
                 : (all.empty() ? "" : "\n") + module_text(report);
    }
  }
  if (all.empty()) refuse("{} holds no program", source->name());
  return all;
}

}  // namespace rf::hlo
