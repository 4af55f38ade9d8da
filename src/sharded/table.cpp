#include "sharded/table.hpp"

#include "async/group.hpp"
#include "base/options.hpp"
#include "ops/index_errors.hpp"
#include "os/cpu_quota.hpp"

namespace rf::sharded {
namespace {

// From here on, two more barriers cost less than the copy that they save.
constexpr double kHeavyBytes = 256 * kKiB;

// Memory is saturated long before this.
constexpr int kMostThreads = 32;

// An equal share of the cores and the last cache that the ranks on this machine have together.
ops::Machine share_of_machine(const comm::Communicator& comm) {
  const auto& mesh = comm.established().mesh;
  const int cores =
      mesh ? mesh->directory().seats[comm.rank()].machine_cores : comm.routes().topology().cores;
  const int share = comm.size() == 1 ? kMostThreads : cores / comm.routes().machine_ranks();
  ops::Machine machine{.threads =
                           std::clamp(share, 1, std::min(os::usable_processors(), kMostThreads))};
  CacheSizes& caches = machine.caches;
  caches.last_level =
      std::max(caches.last_level / comm.routes().machine_ranks(), 4 * caches.second_level);
  return machine;
}

}  // namespace

Table::Table(comm::Communicator& comm)
    : comm_(comm),
      rank_(comm.rank()),
      conference_(comm),
      loans_(comm),
      courier_(comm, conference_, loans_),
      route_(rank_, comm.size()),
      asked_(comm.size()),
      packed_(comm.size()),
      shards_(comm.size()) {}

template <typename Body>
void Table::make_call(const Body& body) {
  comm_.queue()->check_usable();
  if (is_busy_) throw_invalid("another call on this table is under way");
  if (async::Group::open() != nullptr) {
    comm_.refuse_collective();
    throw_invalid("calls on a sharded table block, so they cannot be part of a group");
  }
  is_busy_ = true;
  try {
    body();
    is_busy_ = false;
  } catch (const Refusal&) {
    is_busy_ = false;
    throw;
  } catch (const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    if (error == nullptr || !error->ranks().empty()) throw Error(comm_.queue()->fail(cause));
    throw Error(comm_.queue()->fail(
        Error(error->status(), fmt::format("rank {} failed: {}", rank_, cause.what()), {rank_})));
  }
}

void Table::create(int64_t local_rows, const rf_sharded_table_options* options,
                   bool has_destination) {
  make_call([&] {
    const std::span heard = conference_.hold([&](std::span<Note> notes) {
      if (!has_destination) throw_invalid("out_table is NULL");
      const rf_sharding sharding = read_options(options).sharding;
      if (sharding != RF_SHARD_BLOCKS && sharding != RF_SHARD_CYCLIC) {
        throw_invalid("options.sharding is {}, which is no rf_sharding", sharding);
      }
      if (local_rows < 0 || local_rows > kMostRows) {
        throw_invalid("local_rows is {}; it must be 0 to 2^60 - 1", local_rows);
      }
      for (Note& note : notes) {
        note.terms.sharding = static_cast<uint8_t>(sharding);
        note.count = local_rows;
        note.most = static_cast<int64_t>(comm_.established().board().own().entered.load() + 1);
      }
    });
    std::vector<int64_t> shard_rows;
    for (const Note& note : heard) {
      if (note.count < 0) throw_damaged(static_cast<int>(shard_rows.size()));
      shard_rows.push_back(note.count);
    }
    try {
      partition_ = Partition(heard[0].terms.sharding, shard_rows);
    } catch (const Error& error) {
      throw Refusal(error);
    }
    setting_ = {static_cast<uint64_t>(heard[0].most), rows(), local_rows, share_of_machine(comm_)};
  });
}

void Table::run(const Arguments& arguments) {
  make_call([&] { arguments.action == Action::kGather ? gather(arguments) : scatter(arguments); });
}

Home Table::locate(int64_t row) const {
  if (row < 0 || row >= rows()) {
    throw Error(RF_ERROR_OUT_OF_RANGE,
                fmt::format("row is {}, which is outside [0, {})", row, rows()));
  }
  return partition_.with_locator([&](auto home_of) { return home_of(row); });
}

// Even unchecked indices are checked, since that costs nothing here.
void Table::read(const Arguments& arguments, std::span<Note> notes) {
  request_ = read_request(arguments, setting_);
  for (Note& note : notes) note.terms = request_.terms;
  const View& indices = request_.indices;
  const kernels::IndexRule& rule = request_.rule;
  const int64_t count = request_.count();
  rows_ = row_memory_.take<int64_t>(count);
  if (count == 0) return;

  std::optional<View> line = indices.flattened(indices.layout.ndim());
  if (!line) {
    const View packed = View::dense(rule.dtype, indices.layout.shape,
                                    index_memory_.take(count, indices.layout.width()));
    request_.mover.copy(indices, packed);
    line = packed.flattened(indices.layout.ndim());
  }
  kernels::ResolveIndices* const resolve =
      ops::Planner(setting_.machine)
          .kernel(kernels::kResolveIndices,
                  {.index_dtype = static_cast<uint8_t>(rule.dtype), .offset_bits = 64});
  if (!resolve(rule, line->data, line->layout.strides[0], count, rows_.data()) &&
      rule.out_of_range != RF_INDEX_SKIP) {
    ops::throw_out_of_range(indices.layout, indices.data, rule);
  }
}

void Table::find_route(Route::Listing listing, std::span<Note> notes) {
  listing_ = listing;
  route_.find(partition_, rows_, listing);
  announce(notes);
}

void Table::announce(std::span<Note> notes) const {
  const int64_t most = std::ranges::max(route_.parts(), {}, &Range::size).size();
  for (size_t rank = 0; rank < notes.size(); ++rank) {
    notes[rank].count = route_.parts()[rank].size();
    notes[rank].most = most;
  }
}

Table::Load Table::count_lists(std::span<const Note> heard) {
  int64_t length = 0;
  int64_t bound = 0;  // Of that length on any rank.
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const Note& note = heard[rank];
    if (note.count < 0 || note.count > note.most || !std::in_range<int32_t>(note.most)) {
      throw_damaged(rank);
    }
    asked_[rank] = {length, length + note.count};
    length += note.count;
    bound += note.most;
  }
  const auto item_bytes = static_cast<double>(request_.shard.row_bytes() + sizeof(int64_t));
  return {length, static_cast<double>(bound) * item_bytes >= kHeavyBytes};
}

std::span<const int64_t> Table::swap_lists() {
  const std::span lists = courier_.swap_lists(route_, asked_);
  kernels::CheckIndices* const check =
      ops::Planner(setting_.machine).kernel(kernels::kCheckIndices, {.index_dtype = RF_I64});
  const kernels::IndexRule rule{RF_I64, RF_INDEX_ERROR, false, setting_.local_rows};
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const std::span list = part_of(lists, asked_[rank]);
    if (!check(rule, std::as_bytes(list).data(), 1, std::ssize(list))) throw_damaged(rank);
  }
  return lists;
}

}  // namespace rf::sharded
