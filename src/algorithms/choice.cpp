#include "algorithms/choice.hpp"

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace rf::algorithms {

Reordering judge_reordering(rf_dtype dtype, rf_op op) {
  if (op == RF_USER) return Reordering::kForbidden;
  return op != 0 && order_matters(find_dtype(dtype)->type_class, op) ? Reordering::kChangesRounding
                                                                     : Reordering::kHarmless;
}

const Entry& Policy::choose(const Problem& problem, Reordering reordering) const {
  const Entry* best = nullptr;
  double least = 0;
  for (const Entry& entry : catalogue()) {
    if (entry.collective != problem.collective) continue;
    if (entry.order == Order::kRotated && reordering != Reordering::kHarmless) continue;
    const Offer offer = entry.offer(problem);
    if (offer.obstacle != nullptr) continue;
    if (std::string_view(entry.name) == kAlgorithmNames[static_cast<size_t>(forced_)]) return entry;
    if (best == nullptr || offer.nanoseconds < least) {
      best = &entry;
      least = offer.nanoseconds;
    }
  }
  if (best == nullptr) throw_invalid("no algorithm serves {}", collective_name(problem.collective));
  return *best;
}

}  // namespace rf::algorithms
