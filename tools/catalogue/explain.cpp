#include "catalogue/explain.hpp"

#include <nlohmann/json.hpp>

#include "algorithms/choice.hpp"
#include "algorithms/configure.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/tuning_rules.hpp"
#include "bench/parse.hpp"
#include "catalogue/scale.hpp"
#include "catalogue/typed_call.hpp"
#include "schedule/printer.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;
using algorithms::Reordering;
using Ground = algorithms::Choice::Ground;
using Json = nlohmann::ordered_json;

constexpr size_t kLargestBuffer = size_t{1} << 48;

// In the order of Ground.
constexpr std::array kGroundNames = {"cheapest", "tuned", "forced"};

struct Candidate {
  const Entry* entry;
  const char* obstacle;  // Null if it may serve the call.
  double microseconds;
};

struct Answer {
  Signature signature;
  Call call;
  std::vector<Candidate> candidates{};
  algorithms::Choice choice{};
  std::string tuning_path{};
  schedule::Schedule schedule{};
};

Settings settings_for(const Question& question) {
  Settings settings = algorithms::configure();
  if (question.protocol) settings.protocol = parse_protocol(*question.protocol, "--protocol");
  if (question.algorithm) {
    const algorithms::Wishes wishes(*question.algorithm, "--algorithm");
    settings.algorithm = wishes.text();
    settings.relaxed = wishes.says_relaxed();
  }
  return settings;
}

void check_rank(const char* flag, int rank, int ranks) {
  if (rank < 0 || rank >= ranks) {
    throw_invalid("{} is {}; it must be from 0 to {}", flag, rank, ranks - 1);
  }
}

Signature read_signature(const Question& question, int ranks) {
  const Collective collective = parse_collective(question.collective);
  const DtypeInfo& type = *find_dtype(bench::parse_dtype(question.dtype));
  const rf_op op = bench::parse_op(question.op);
  if (is_reduction(collective) && !has_op(type.type_class, op)) {
    throw_invalid("-o {} is not defined on -d {}", question.op, question.dtype);
  }
  check_rank("--root", question.root, ranks);
  const size_t bytes = bench::parse_size(question.bytes);
  if (bytes > kLargestBuffer) throw_invalid("--bytes {} is too large for any host", question.bytes);
  const size_t count =
      bench::count_for_size(bench::parse_collective(question.collective), type.dtype, bytes, ranks);
  return Signature::make(collective, count, type.dtype, is_reduction(collective) ? op : 0,
                         has_root(collective) ? question.root : 0);
}

const char* find_ban(const algorithms::Policy& policy, const Entry& entry, Reordering reordering) {
  if (policy.wish_about(entry) == algorithms::Wish::kExcluded) return "it is excluded";
  if (policy.permits_order(entry, reordering)) return nullptr;
  return reordering == Reordering::kForbidden
             ? "it folds in a rotated order, which a user's op never allows"
             : "it folds in a rotated order, which this type and op allow only if relaxed";
}

SharedPlacement read_placement(const Question& question) {
  if (question.hosts) return parse_placement(*question.hosts, question.ranks);
  return place_round_robin(question.ranks.value_or(question.cores.value_or(question.machine_cores)),
                           1);
}

Answer work_out(const Question& question, const SharedPlacement& placement) {
  const int ranks = placement->ranks();
  const bool is_here = placement->hosts() == 1 || question.is_one_machine;
  const int cores = question.cores.value_or(is_here ? question.machine_cores : ranks);
  const Signature signature = read_signature(question, ranks);
  check_rank("--rank", question.rank, ranks);
  const Settings settings = settings_for(question);
  Answer answer{
      signature,
      make_call(signature.collective(), signature.count, signature.dtype(), signature.op(),
                make_topology(*placement, cores, settings.protocol, question.is_one_machine))};
  answer.call.shape.root = signature.root();
  answer.call.placement = placement;
  const algorithms::Policy policy(settings);
  const Reordering reordering = algorithms::judge_reordering(signature.dtype(), signature.op());
  answer.call.shape.may_reorder = policy.may_reorder(reordering);
  const algorithms::Problem problem = answer.call.problem();

  answer.choice = policy.decide(problem, reordering);
  if (settings.tuning) answer.tuning_path = settings.tuning->path;
  algorithms::make_schedule(*answer.choice.entry, problem, answer.call.blocks(question.rank).view(),
                            question.rank, answer.schedule);
  for (const Entry* entry : entries_for(problem.collective)) {
    const algorithms::Offer offer = entry->offer(problem);
    const char* ban = find_ban(policy, *entry, reordering);
    answer.candidates.push_back(
        {entry, ban != nullptr ? ban : offer.obstacle, offer.nanoseconds / 1000});
  }
  std::ranges::stable_sort(answer.candidates, {}, [](const Candidate& each) {
    return each.obstacle == nullptr ? each.microseconds : HUGE_VAL;
  });
  return answer;
}

std::string describe_call(const Answer& answer) {
  const Signature& signature = answer.signature;
  const Collective collective = signature.collective();
  if (collective == Collective::kPermute || is_uneven(collective)) {
    return fmt::format("{} of {} {} {}", collective_name(collective), signature.count,
                       find_dtype(signature.dtype())->name,
                       is_uneven(collective) ? "in every block" : "from each rank to the next");
  }
  return describe(signature);
}

std::string as_text(const Question& question, const Answer& answer) {
  std::string text =
      fmt::format("{}, {} bytes, {}\n\n{:<20}{:>12}\n", describe_call(answer),
                  algorithms::size_of(answer.call.shape),
                  describe_topology(answer.call.shape.topology), "candidate", "cost (us)");
  for (const auto& [entry, obstacle, microseconds] : answer.candidates) {
    text += obstacle == nullptr ? fmt::format("{:<20}{:>12.2f}\n", entry->name, microseconds)
                                : fmt::format("{:<20}{:>12}  {}\n", entry->name, "-", obstacle);
  }
  const Ground ground = answer.choice.ground;
  return text + fmt::format("\nwinner: {} ({}{})\n\nrank {}: {}", answer.choice.entry->name,
                            kGroundNames[static_cast<size_t>(ground)],
                            ground == Ground::kTuned ? ", by " + answer.tuning_path : "",
                            question.rank, schedule::describe_schedule(answer.schedule));
}

std::string as_json(const Question& question, const Answer& answer) {
  Json candidates = Json::array();
  for (const auto& [entry, obstacle, microseconds] : answer.candidates) {
    candidates.push_back({{"algorithm", entry->name},
                          {"cost_us", obstacle == nullptr ? Json(microseconds) : Json()},
                          {"obstacle", obstacle == nullptr ? Json() : Json(obstacle)}});
  }
  const schedule::Schedule& schedule = answer.schedule;
  Json steps = Json::array();
  for (const schedule::Step& step : schedule.steps) {
    steps.push_back({{"lag", step.lag}, {"text", schedule::describe_step(schedule, step)}});
  }
  const Json facts = {{"collective", question.collective},
                      {"count", answer.signature.count},
                      {"bytes", algorithms::size_of(answer.call.shape)},
                      {"ranks", answer.call.ranks()},
                      {"cores", answer.call.shape.topology.cores},
                      {"hosts", answer.call.shape.topology.hosts()},
                      {"candidates", candidates},
                      {"winner", answer.choice.entry->name},
                      {"reason", kGroundNames[static_cast<size_t>(answer.choice.ground)]},
                      {"rank", question.rank},
                      {"rounds", schedule.rounds},
                      {"chunk_bytes", schedule.chunk_bytes},
                      {"scratch_bytes", schedule.scratch_bytes},
                      {"steps", steps}};
  return facts.dump(2) + '\n';
}

}  // namespace

std::string explain(const Question& question) {
  if (question.scale) {
    return tabulate_scale(*question.scale, question.ranks.value_or(kMostModelledRanks),
                          question.json, [&](const SharedPlacement& placement) {
                            const Answer answer = work_out(question, placement);
                            return ChosenCall{answer.call, answer.choice.entry};
                          });
  }
  return (question.json ? as_json : as_text)(question,
                                             work_out(question, read_placement(question)));
}

}  // namespace rf::catalogue_tool
