// Random calls. The host makes each on plain arrays of units, and the front end on the same values
// in whatever layout each rank has drawn. So no flaw in the host's handling of odd types matters.
#include <array>
#include <thread>
#include <utility>

#include "buffer.hpp"

namespace rf::test {
namespace {

Counts sent_by(int rank, const Plan& plan) {
  if (plan.is({kBcast, kScatter, kScatterv}) && rank != plan.root) return {};
  const bool is_split = plan.is({kScatter, kScatterv, kAlltoall, kAlltoallv, kAlltoallw,
                                 kReduceScatterBlock, kReduceScatter});
  return is_split ? plan.units[rank] : Counts{plan.units[rank][0]};
}

Counts received_by(int rank, const Plan& plan) {
  if (plan.is({kGather, kGatherv, kReduce}) && rank != plan.root) return {};
  if (plan.is({kBcast}) && rank == plan.root) return {};
  if (plan.reduces() || plan.is({kBcast, kScatter, kScatterv})) return {plan.units[0][rank]};
  Counts counts;
  for (const Counts& row : plan.units) counts.push_back(row[rank]);
  return counts;
}

// Where a logical op has only one operand, the host leaves it as it is. rankfold gives 0 or 1.
Bytes with_plain_truths(Bytes values, const Plan& plan) {
  if (!plan.reduces() || (plan.op != MPI_LAND && plan.op != MPI_LOR && plan.op != MPI_LXOR))
    return values;
  for (size_t at = 0; at < values.size(); at += plan.unit->bytes) {
    uint64_t value = 0;
    std::memcpy(&value, &values[at], plan.unit->bytes);
    value = value != 0 ? 1 : 0;
    std::memcpy(&values[at], &value, plan.unit->bytes);
  }
  return values;
}

void compare_call(const Plan& plan, MPI_Comm comm, Random& own, const std::string& name) {
  const int rank = rank_in(comm);
  const Shape send_shape = draw_shape(plan, own);
  const Shape recv_shape = plan.reduces() ? send_shape : draw_shape(plan, own);
  Buffer send(plan, sent_by(rank, plan), plan.has_uneven_sends(), send_shape, own);
  Buffer recv(plan, received_by(rank, plan), plan.has_uneven_receives(), recv_shape, own);
  for (Buffer* buffer : {&send, &recv}) {
    const bool can_move = !plan.reduces() && !plan.is({kAlltoallw}) && !buffer->memory.empty();
    if (can_move && own.one_in(8)) buffer->move_to_bottom();
  }

  Arguments given{plan.collective, send.given, recv.given, send.given, plan.op, plan.root, comm};
  const Operand in_place{MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, {}, {}, {}};
  const bool is_in_place = plan.is_in_place && !send.memory.empty() && !recv.memory.empty();
  Buffer* output = plan.is({kExscan}) && rank == 0 ? nullptr : &recv;
  if (is_in_place && plan.is({kScatter, kScatterv})) {
    given.recv = in_place;
    output = nullptr;
  } else if (is_in_place && plan.is({kReduceScatterBlock, kReduceScatter})) {
    given.recv = std::exchange(given.send, in_place);
    output = &send;
  } else if (is_in_place) {
    given.send = in_place;
    const bool gathers = plan.is({kGather, kGatherv, kAllgather, kAllgatherv});
    const size_t start = gathers ? recv.plain.displacements[rank] * plan.unit->bytes : 0;
    std::copy_n(recv.plain_values.begin() + start, send.plain_values.size(),
                send.plain_values.begin());
  }

  const Arguments plain{plan.collective, send.plain, recv.plain, send.plain,
                        plan.op,         plan.root,  comm};
  EXPECT(call(plain, Entry::kHost) == MPI_SUCCESS);
  const Bytes result = with_plain_truths(recv.plain_values, plan);
  std::array expected = {send.memory, recv.memory};
  EXPECT(call(given, own.one_in(2) ? Entry::kPlain : Entry::kLargeCount) == MPI_SUCCESS);

  for (Buffer* buffer : {&send, &recv}) {
    Bytes& wanted = expected[buffer == &send ? 0 : 1];
    if (buffer == output) {
      // In place, what follows the result of a reduce-scatter may be anything.
      buffer->gather();
      wanted = buffer->with_values_of(result, wanted);
      buffer->blank_unused(wanted);
      buffer->blank_unused(buffer->memory);
    }
    if (wanted == buffer->memory) continue;
    const auto op = std::ranges::find(plan.unit->ops, plan.op) - plan.unit->ops.begin();
    fail(__FILE__, __LINE__,
         "the host's result in " + name + ": collective " + std::to_string(plan.collective) +
             ", op " + std::to_string(op) + ", " + send_shape.name + " to " + recv_shape.name +
             (is_in_place ? ", in place" : ""));
  }
}

}  // namespace

void compare_random_calls(MPI_Comm comm, int seed, int calls) {
  Random shared(seed);
  Random own(seed + 1'000'003 * (rank_in(comm) + 1));
  for (int number = 0; number < calls; ++number) {
    const Plan plan =
        draw_plan(static_cast<Collective>(shared.below(kCollectives)), size_of(comm), shared);
    if (plan.collective == kBarrier) {
      EXPECT(MPI_Barrier(comm) == MPI_SUCCESS);
    } else {
      compare_call(plan, comm, own,
                   "call " + std::to_string(number) + " of seed " + std::to_string(seed));
    }
  }
}

SCENARIO(random_calls) {
  const char* seed = std::getenv("TEST_SEED");
  compare_random_calls(MPI_COMM_WORLD, seed != nullptr ? std::stoi(seed) : 1, 1200);
}

SCENARIO(few_random_calls) { compare_random_calls(MPI_COMM_WORLD, 2, 150); }

SCENARIO(self) { compare_random_calls(MPI_COMM_SELF, 3, 400); }

SCENARIO(every_op_and_type) {
  Random shared(4);
  Random own(rank_in());
  for (const Unit& unit : predefined_units()) {
    for (MPI_Op op : unit.ops) {
      for (const Collective collective : {kAllreduce, kExscan}) {
        const std::vector<Counts> units(size_of(), Counts(size_of(), 20 + shared.below(80)));
        compare_call({collective, &unit, op, 0, shared.one_in(2), 1, units}, MPI_COMM_WORLD, own,
                     "every pair");
      }
    }
  }
}

SCENARIO(threads) {
  constexpr int kThreads = 3;
  std::array<MPI_Comm, kThreads> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<std::jthread> running;
  running.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    running.emplace_back([&comms, index] {
      compare_random_calls(comms[index], 10 + index, 60);
      MPI_Comm_free(&comms[index]);
    });
  }
}

}  // namespace rf::test
