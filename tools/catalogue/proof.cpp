#include "catalogue/proof.hpp"

#include <set>

#include "algorithms/catalogue.hpp"
#include "catalogue/meaning.hpp"
#include "schedule/verifier.hpp"
#include "transport/transport.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;

// The work grows with the square of the ranks.
constexpr int kMostRanksForAllRecipes = 128;
constexpr size_t kLongestCount = size_t{1} << 34;
// Enough to fill the queues.
constexpr size_t kManyChunks = 2 * transport::kMessagesInFlight;

struct Recipe {
  // Either a count of elements, or the most chunks that a step may have.
  size_t count = 0;
  size_t count_per_rank = 0;
  size_t chunks = 0;

  size_t element_bytes = 4;
  size_t growth = 1;
  bool has_scales = false;
  size_t max_message_bytes = 128 * kKiB;
  bool is_crowded = false;
  Pattern pattern = Pattern::kRegular;
  bool is_for_many_ranks = false;
};

using enum Pattern;
constexpr auto kRecipes = std::to_array<Recipe>({
    {.is_for_many_ranks = true},
    {.element_bytes = 2, .growth = 2, .has_scales = true, .is_crowded = true},
    {.count = 1, .element_bytes = 2, .growth = 2, .has_scales = true, .pattern = kRagged},
    // Too few elements for each rank to get a slice.
    {.count = 1,
     .count_per_rank = 5,
     .is_crowded = true,
     .pattern = kRagged,
     .is_for_many_ranks = true},
    {.chunks = 1, .is_crowded = true, .pattern = kMirrored},
    {.chunks = 2, .element_bytes = RF_MAX_USER_ELEMENT_SIZE, .max_message_bytes = 16 * kKiB},
    {.chunks = 3,
     .element_bytes = 1,
     .growth = 8,
     .max_message_bytes = 16 * kKiB,
     .is_crowded = true,
     .pattern = kRagged},
    {.chunks = 3, .element_bytes = 12, .max_message_bytes = kKiB, .pattern = kRagged},
    {.chunks = kManyChunks,
     .element_bytes = 2,
     .growth = 2,
     .has_scales = true,
     .max_message_bytes = 16 * kKiB,
     .pattern = kMirrored,
     .is_for_many_ranks = true},
});

bool serves(const Entry& entry, const Call& call) {
  return entry.offer(call.problem()).obstacle == nullptr;
}

// Of the longest step, at the root.
size_t count_chunks(const Entry& entry, const Call& call, schedule::Schedule& schedule) {
  const int rank = call.shape.root;
  algorithms::make_schedule(entry, call.problem(), call.blocks(rank).view(), rank, schedule);
  size_t longest = 0;
  for (const schedule::Step& step : schedule.steps) longest = std::max(longest, step.bytes);
  return divide_up(longest, schedule.chunk_bytes);
}

// The longest call, among counts that are no round numbers, whose steps have so few chunks.
size_t find_bytes(const Entry& entry, Call call, size_t most_chunks) {
  call.pattern = kRegular;
  schedule::Schedule schedule;
  size_t found = call.shape.element_bytes;
  for (size_t count = 1; count < kLongestCount; count = (count + count / 2 + 1) | 1) {
    call.shape.bytes = count * call.shape.element_bytes;
    if (!serves(entry, call)) continue;
    if (count_chunks(entry, call, schedule) > most_chunks) break;
    found = call.shape.bytes;
  }
  return found;
}

Call follow(const Recipe& recipe, const Entry& entry, int ranks, const SharedPlacement& placement) {
  Call call{{.collective = entry.collective,
             .topology = {ranks, recipe.is_crowded ? 2 : ranks, recipe.max_message_bytes,
                          placement.get()}},
            recipe.pattern,
            placement};
  if (is_reduction(entry.collective)) {
    call.shape.element_bytes = recipe.element_bytes;
    call.shape.growth = recipe.growth;
    call.shape.has_scales = recipe.has_scales;
  }
  call.shape.bytes = recipe.chunks != 0 ? find_bytes(entry, call, recipe.chunks)
                                        : (recipe.count + recipe.count_per_rank * ranks) *
                                              call.shape.element_bytes;
  return call;
}

// Stops at the first flaw.
void prove_more(const Entry& entry, std::span<const Call> calls, Verdict& verdict) {
  for (const Call& call : calls) {
    if (!verdict.flaw) verdict.flaw = find_flaw(entry, call);
    if (verdict.flaw) return;
    ++verdict.proven_calls;
  }
}

}  // namespace

std::vector<schedule::Schedule> make_schedules(const Entry& entry, const Call& call) {
  std::vector<schedule::Schedule> schedules(call.ranks());
  for (int rank = 0; rank < call.ranks(); ++rank) {
    algorithms::make_schedule(entry, call.problem(), call.blocks(rank).view(), rank,
                              schedules[rank]);
  }
  return schedules;
}

std::optional<std::string> find_flaw(const Entry& entry, const Call& call) {
  const std::optional<std::string> flaw =
      schedule::find_flaw(specify(call, entry.order), make_schedules(entry, call));
  return flaw ? std::optional(call.describe() + ": " + *flaw) : std::nullopt;
}

bool is_hierarchy(const Entry& entry) {
  return !serves(entry, {{.collective = entry.collective, .topology = {2, 2, kMiB}}});
}

std::vector<Call> awkward_calls(const Entry& entry, int ranks,
                                std::span<const SharedPlacement> placements) {
  const bool has_many_ranks = ranks > kMostRanksForAllRecipes;
  std::set<int> roots = {0};
  if (has_root(entry.collective)) roots = {has_many_ranks ? ranks / 3 : 0, ranks / 3, ranks - 1};

  // Only a hierarchy makes use of the leave, and only where hosts are no subtrees of the fold.
  const bool adapts = is_hierarchy(entry) && is_reduction(entry.collective) &&
                      entry.order == algorithms::Order::kCanonical;

  std::vector<Call> calls;
  size_t turn = ranks;
  for (const Recipe& recipe : kRecipes) {
    if (has_many_ranks && !recipe.is_for_many_ranks) continue;
    if (entry.collective == Collective::kBarrier && recipe.count + recipe.chunks != 0) continue;
    const SharedPlacement placement =
        placements.empty() ? nullptr : placements[turn++ % placements.size()];
    Call call = follow(recipe, entry, ranks, placement);
    for (const int root : roots) {
      call.shape.root = root;
      if (serves(entry, call)) calls.push_back(call);
    }
    call.shape.may_reorder = adapts && placement && !placement->is_aligned();
    if (call.shape.may_reorder && serves(entry, call)) calls.push_back(call);
  }
  return calls;
}

Verdict prove(const Entry& entry, std::span<const int> rank_counts) {
  Verdict verdict;
  for (const int ranks : rank_counts) {
    std::vector<SharedPlacement> placements;
    if (is_hierarchy(entry)) placements = awkward_placements(ranks);
    prove_more(entry, awkward_calls(entry, ranks, placements), verdict);
  }
  return verdict;
}

Verdict prove(const Entry& entry, std::span<const SharedPlacement> placements) {
  Verdict verdict;
  for (const SharedPlacement& placement : placements) {
    prove_more(entry, awkward_calls(entry, placement->ranks(), {&placement, 1}), verdict);
  }
  return verdict;
}

}  // namespace rf::catalogue_tool
