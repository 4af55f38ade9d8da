#include "comm/split.hpp"

#include <algorithm>

#include "bootstrap/terms.hpp"
#include "comm/create.hpp"
#include "engine/diagnosis.hpp"

namespace rf::comm {
namespace {

struct Wish {
  int32_t color;
  int32_t key;
  // Travels only between hosts. Within one, the join compares it.
  bootstrap::Hello hello;
};

std::vector<Wish> gather_wishes(Communicator& parent, const SplitRequest& request) {
  const Wish own{request.color, request.key, bootstrap::make_hello(0, 0, request.origin.settings)};
  const size_t bytes = parent.established().mesh ? sizeof own : offsetof(Wish, hello);
  std::vector<std::byte> gathered(parent.size() * bytes);
  const Duration timeout = request.origin.settings.timeout;
  rf_call_options options{};
  options.struct_size = sizeof options;
  options.timeout_seconds = timeout == kForever ? RF_NO_TIMEOUT : to_seconds(timeout);
  parent.run(CollectiveCall{.collective = Collective::kSplit,
                            .send = &own,
                            .recv = gathered.data(),
                            .count = bytes,
                            .dtype = RF_BYTE,
                            .options = &options});
  std::vector<Wish> wishes(parent.size(), own);
  for (size_t rank = 0; rank < wishes.size(); ++rank) {
    std::memcpy(static_cast<void*>(&wishes[rank]), &gathered[rank * bytes], bytes);
  }
  return wishes;
}

// The ranks of the parent that have that color, in their new order.
std::vector<int> find_members(const std::vector<Wish>& wishes, int color) {
  std::vector<int> members;
  for (int rank = 0; rank < std::ssize(wishes); ++rank) {
    if (wishes[rank].color == color) members.push_back(rank);
  }
  std::ranges::sort(members, {}, [&](int rank) { return std::pair(wishes[rank].key, rank); });
  return members;
}

void compare_terms(const std::vector<Wish>& wishes, const std::vector<int>& members) {
  const auto size = static_cast<int>(members.size());
  const auto hello_of = [&](int member) {
    return bootstrap::Hello{bootstrap::kVersion, member, size, 0,
                            wishes[members[member]].hello.terms};
  };
  for (int member = 1; member < size; ++member) {
    if (auto error = bootstrap::find_disagreement(hello_of(0), hello_of(member)))
      throw *std::move(error);
  }
}

// Turns the error of a join, which knows only the new ranks, into one about the parent's.
Error explain(const Error& error, const engine::Board& board, const std::vector<int>& members,
              const SplitRequest& request, uint64_t call) {
  std::vector<int> blamed;
  for (const int member : error.ranks()) blamed.push_back(members.at(member));
  std::ranges::sort(blamed);
  const auto saying = [&](const std::string& text) {
    return Error(error.status(), fmt::format("call {}: {}", call, text), blamed, call);
  };
  switch (error.status()) {
    case RF_ERROR_ABORTED:
      return engine::abort_error(blamed.at(0));
    case RF_ERROR_TIMEOUT:
      return saying(fmt::format("comm_split() timed out waiting for {} to join color {}",
                                describe_ranks(blamed), request.color));
    case RF_ERROR_MISMATCH:
      return saying(fmt::format(
          "in the communicator of color {}, whose rank 0 is rank {} here{}, {}", request.color,
          members[0],
          blamed.empty() ? "" : fmt::format(" and rank {} is rank {}", error.ranks()[0], blamed[0]),
          error.what()));
    case RF_ERROR_PEER_LOST:
      break;
    default:
      blamed = {board.rank()};
      return saying(fmt::format("comm_split() failed on rank {}: {}", board.rank(), error.what()));
  }
  // A rank that gave up has said why, and that explains more than the exits that follow.
  for (const int rank : blamed) {
    if (std::optional<Error> failure = board.record(rank).failure.read())
      return *std::move(failure);
    if (board.record(rank).aborts.load() != 0) return engine::abort_error(rank);
  }
  return saying(fmt::format("{} exited or gave up inside comm_split()", describe_ranks(blamed)));
}

}  // namespace

std::optional<Established> split(Communicator& parent, const SplitRequest& request) {
  const uint64_t name = parent.name_next_split();
  std::optional<network::Endpoint::Birth> birth;
  if (parent.established().mesh) birth.emplace(*request.origin.directory->endpoint, name);
  const std::vector<Wish> wishes = gather_wishes(parent, request);
  if (request.color < 0) return std::nullopt;

  const std::vector<int> members = find_members(wishes, request.color);
  const engine::Board& board = parent.established().board();
  const uint64_t call = board.own().entered.load();
  // Communicators of one job share a key, but not their memory.
  const JoinRequest child = request_for_child(
      request.origin, members,
      fmt::format("split {} {} {}", parent.established().id(), call, request.color), name);

  JoinRequest attempt = child;
  attempt.is_gone = [&](int member) {
    if (board.own().aborts.load() != 0) throw engine::abort_error(child.rank);
    board.find_the_dead_if_due(coarse_now());
    const engine::RankRecord& record = board.record(members[member]);
    return record.is_gone() || record.failure.is_published() || record.aborts.load() != 0;
  };
  try {
    compare_terms(wishes, members);
    Established established = establish(attempt);
    established.request = child;
    return established;
  } catch (const Error& error) {
    // This also tells the members that are still waiting.
    throw Error(parent.queue()->fail(explain(error, board, members, request, call)));
  }
}

}  // namespace rf::comm
