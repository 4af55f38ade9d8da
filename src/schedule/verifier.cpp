#include "schedule/verifier.hpp"

#include <deque>
#include <memory>

#include "schedule/printer.hpp"
#include "schedule/shape.hpp"
#include "schedule/symbolic_fold.hpp"
#include "schedule/symbolic_memory.hpp"

namespace rf::schedule {
namespace {

constexpr int kNobody = -1;

struct Message {
  Runs runs;
  size_t bytes;   // Of elements.
  size_t growth;  // 1, unless it holds partial results.
  uint64_t label;
  uint32_t sent_at = 0;                        // By the sender's clock.
  std::shared_ptr<const VectorClock> clock{};  // Null unless it brings news of all ranks.
};

struct Envelope {
  std::shared_ptr<const Message> message;
  uint32_t* read_at;  // See Loan. Null if it is none.
};

// Goes through a schedule's rounds and steps, and passes over the steps that rest.
class Walk {
 public:
  explicit Walk(const Schedule& schedule)
      : schedule_(schedule), lags_rise_(std::ranges::is_sorted(schedule.steps, {}, &Step::lag)) {
    settle();
  }

  [[nodiscard]] bool has_ended() const { return round_ >= std::max<size_t>(1, schedule_.rounds); }
  [[nodiscard]] const Step& step() const { return schedule_.steps[index_]; }
  [[nodiscard]] Chunk chunk() const { return *schedule_.chunk(step(), round_); }

  void advance() {
    ++index_;
    settle();
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("round {}, step {} ({})", round_, index_, describe_step(schedule_, step()));
  }

 private:
  void settle() {
    for (; !has_ended(); ++round_, index_ = first_live_) {
      for (; index_ < schedule_.steps.size() && !(lags_rise_ && step().lag > round_); ++index_) {
        if (schedule_.chunk(step(), round_)) return;
        if (index_ == first_live_ && step().lag <= round_) ++first_live_;
      }
    }
  }

  const Schedule& schedule_;
  bool lags_rise_;
  size_t round_ = 0;
  size_t index_ = 0;
  size_t first_live_ = 0;  // The steps before it have done all their chunks.
};

struct Rank {
  int number;
  const Schedule& schedule;
  Walk walk;
  SymbolicMemory memory;
  VectorClock clock;
  std::shared_ptr<const VectorClock> last_sent_clock{};  // Null if the clock has moved since.
  size_t arrived = 0;                                    // Of the messages that the step needs.
  int awaited = kNobody;
};

// What a rank learns from a message of how far other ranks have come.
enum class News : uint8_t { kOfSender, kOfAllRanks };

class Simulation {
 public:
  Simulation(const Specification& specification, std::span<const Schedule> schedules, News news)
      : specification_(specification),
        size_(static_cast<int>(schedules.size())),
        news_(news),
        expressions_(size_),
        fold_(specification, expressions_),
        queue_numbers_(schedules.size() * schedules.size()) {
    ranks_.reserve(size_);
    for (int number = 0; number < size_; ++number) {
      const Schedule& schedule = schedules[number];
      check_shape(schedule, number, size_);
      if (schedule.growth != specification.growth) {
        throw_flaw("rank {} has growth {}, not {}", number, schedule.growth, specification.growth);
      }
      ranks_.push_back({number, schedule, Walk(schedule),
                        SymbolicMemory(specification, schedule, number), VectorClock(size_)});
      ranks_.back().clock[number] = 1;
      ready_.push_back(number);
    }
  }

  void run() {
    for (; !ready_.empty(); ready_.pop_front()) run_until_blocked(ranks_[ready_.front()]);
    for (const Rank& rank : ranks_) {
      if (!rank.walk.has_ended()) throw_deadlock(rank.number);
    }
    for (size_t pair = 0; pair < queue_numbers_.size(); ++pair) {
      if (queue_numbers_[pair] == 0 || queues_[queue_numbers_[pair] - 1].empty()) continue;
      throw_flaw("a message from rank {} to rank {} is never received", pair / size_, pair % size_);
    }
    for (const Rank& rank : ranks_) {
      for (const Result& result : specification_.duties[rank.number].output) check(rank, result);
      if (specification_.synchronises) expect_word_from_all(rank);
    }
  }

 private:
  std::vector<Envelope>& queue(int sender, int receiver) {
    uint32_t& number = queue_numbers_[static_cast<size_t>(sender) * size_ + receiver];
    if (number == 0) {
      queues_.emplace_back();
      number = static_cast<uint32_t>(queues_.size());
    }
    return queues_[number - 1];
  }

  void run_until_blocked(Rank& rank) {
    try {
      for (; !rank.walk.has_ended(); rank.walk.advance()) {
        rank.awaited = find_awaited(rank);
        if (rank.awaited != kNobody) return;
        take_step(rank);
      }
    } catch (const Error& flaw) {
      throw_flaw("rank {}, {}: {}", rank.number, rank.walk.describe(), flaw.what());
    }
  }

  // A step needs all its messages, and room for all its replies before it releases any.
  int find_awaited(Rank& rank) {
    const std::span<const int> from = rank.schedule.ranks(rank.walk.step().from);
    for (; rank.arrived < from.size(); ++rank.arrived) {
      if (queue(from[rank.arrived], rank.number).empty()) return from[rank.arrived];
    }
    for (const int peer : rank.schedule.ranks(rank.walk.step().to)) {
      if (queue(rank.number, peer).size() >= specification_.messages_in_flight) return peer;
    }
    rank.arrived = 0;
    return kNobody;
  }

  void wake(int sleeper, int by) {
    if (ranks_[sleeper].awaited != by) return;
    ranks_[sleeper].awaited = kNobody;
    ready_.push_back(sleeper);
  }

  void take_step(Rank& rank) {
    const Step& step = rank.walk.step();
    const Chunk chunk = rank.walk.chunk();
    size_t bytes = 0;
    for (const Part& part : rank.schedule.parts_of(step)) bytes += Schedule::bytes_in(part, chunk);

    peek(rank, step, bytes);
    Message reply{
        {}, bytes, step.action == Action::kCombine ? specification_.growth : 1, step.label};
    for (const Part& part : rank.schedule.parts_of(step)) {
      const Chunk piece{chunk.offset, Schedule::bytes_in(part, chunk)};
      if (piece.bytes == 0) continue;
      compute(rank, step, part, piece);
      if (step.to.count == 0) continue;
      for (const Run& run : result_) append(reply.runs, run);
    }
    if (step.to.count != 0) send(rank, step, chunk, std::move(reply));
    for (const int peer : rank.schedule.ranks(step.from)) {
      std::vector<Envelope>& inbox = queue(peer, rank.number);
      inbox.erase(inbox.begin());
      wake(peer, rank.number);
    }
  }

  void peek(Rank& rank, const Step& step, size_t bytes) {
    arrivals_.clear();
    if (step.from.count == 0) return;
    const uint32_t now = ++rank.clock[rank.number];
    rank.last_sent_clock.reset();
    const size_t growth = step.action >= Action::kCombine ? specification_.growth : 1;
    for (const int peer : rank.schedule.ranks(step.from)) {
      const Envelope& envelope = queue(peer, rank.number).front();
      const Message& message = *envelope.message;
      if (message.label != step.label) {
        throw_flaw("it expects the label {:#x}, but rank {} sent {:#x}", step.label, peer,
                   message.label);
      }
      if (message.bytes != bytes) {
        throw_flaw("it expects {} bytes, but rank {} sent {}", bytes, peer, message.bytes);
      }
      if (bytes != 0 && message.growth != growth) {
        throw_flaw("it expects {} from rank {}, but gets the other form",
                   growth > 1 ? "partial results" : "elements", peer);
      }
      arrivals_.emplace_back(message.runs);
      if (envelope.read_at != nullptr) *envelope.read_at = now;
      rank.clock[peer] = std::max(rank.clock[peer], message.sent_at);
      if (!message.clock) continue;
      std::ranges::transform(rank.clock, *message.clock, rank.clock.begin(),
                             [](uint32_t own, uint32_t other) { return std::max(own, other); });
    }
  }

  void compute(Rank& rank, const Step& step, const Part& part, Chunk chunk) {
    if (part.source) rank.memory.read(part.source, chunk, source_);
    if (part.second) rank.memory.read(part.second, chunk, second_);
    RunReader source(source_);
    RunReader second(second_);
    operands_.clear();
    for (size_t index = 0; index <= arrivals_.size(); ++index) {
      if (index == step.source_index && part.source) operands_.push_back(&source);
      if (index == step.source_index && part.second) operands_.push_back(&second);
      if (index < arrivals_.size()) operands_.push_back(&arrivals_[index]);
    }
    if (step.action == Action::kFold) rank.memory.expect_scales(operands_.size());
    fold_.compute(step, part, chunk.bytes, operands_, result_);
    if (!part.sink) return;
    rank.memory.write(part, chunk, result_, step.action == Action::kCopy, rank.clock);
  }

  void send(Rank& rank, const Step& step, Chunk chunk, Message message) {
    if (message.bytes * message.growth > specification_.max_message_bytes) {
      throw_flaw("its message of {} bytes does not fit in {}", message.bytes * message.growth,
                 specification_.max_message_bytes);
    }
    if (specification_.needs_labels && message.label == 0) throw_flaw("its message has no label");
    if (news_ == News::kOfAllRanks && !rank.last_sent_clock) {
      rank.last_sent_clock = std::make_shared<VectorClock>(rank.clock);
    }
    message.sent_at = rank.clock[rank.number];
    message.clock = rank.last_sent_clock;
    const auto shared = std::make_shared<const Message>(std::move(message));

    const std::span<const Part> parts = rank.schedule.parts_of(step);
    const bool lends = rank.schedule.overwrites_after_reads && step.action == Action::kCopy &&
                       parts.size() == 1 && parts[0].source.region == Region::kInput &&
                       chunk.bytes != 0;
    for (const int peer : rank.schedule.ranks(step.to)) {
      uint32_t* const read_at = lends ? &reading_times_.emplace_back(0) : nullptr;
      if (lends) {
        rank.memory.lend(rank.schedule.locate(parts[0].source, chunk),
                         {chunk.bytes, peer, read_at});
      }
      queue(rank.number, peer).push_back({shared, read_at});
      wake(peer, rank.number);
    }
  }

  // Follows the waits until they close a cycle or lead to a rank that has ended.
  [[noreturn]] void throw_deadlock(int number) const {
    constexpr int kMostNamed = 4;
    std::vector<bool> seen(size_);
    for (; !seen[number]; number = ranks_[number].awaited) {
      seen[number] = true;
      if (ranks_[ranks_[number].awaited].walk.has_ended()) break;
    }
    std::string text;
    const int first = number;
    for (int named = 0; named < kMostNamed && (named == 0 || number != first); ++named) {
      const Rank& rank = ranks_[number];
      const bool lacks_room = rank.arrived == rank.walk.step().from.count;
      text += fmt::format("{}rank {}, {}, waits for {} rank {}", named == 0 ? "" : "; ", number,
                          rank.walk.describe(), lacks_room ? "room at" : "a message from",
                          rank.awaited);
      number = rank.awaited;
      if (ranks_[number].walk.has_ended()) throw_flaw("deadlock: {}, which has ended", text);
    }
    throw_flaw("deadlock: {}", text);
  }

  void check(const Rank& rank, const Result& result) {
    const RunMap& output = rank.memory.output();
    if (const size_t gap = output.first_unwritten(result.output); gap != result.output.end()) {
      throw_flaw("rank {}: byte {} of the output is never written", rank.number, gap);
    }
    output.visit(result.output, [&](size_t place, const Run& run) {
      const size_t offset = result.input_offset + (place - result.output.offset);
      if (const char* fault = judge(result, run, offset)) {
        throw_flaw("rank {}: byte {} of the output holds {}, {}", rank.number, place,
                   describe(run, expressions_), fault);
      }
    });
    if (result.output.bytes != 0) return;
    for (int peer = result.first_rank; peer < result.end_rank; ++peer) expect_word(rank, peer);
  }

  static void expect_word(const Rank& rank, int peer) {
    if (rank.clock[peer] != 0) return;
    throw_flaw("rank {} can end without word from rank {}", rank.number, peer);
  }

  // A rank's input in a result that has been checked is word from that rank.
  void expect_word_from_all(const Rank& rank) const {
    std::vector<bool> has_input(size_);
    for (const Result& result : specification_.duties[rank.number].output) {
      if (result.output.bytes == 0) continue;
      std::fill(has_input.begin() + result.first_rank, has_input.begin() + result.end_rank, true);
    }
    for (int peer = 0; peer < size_; ++peer) {
      if (!has_input[peer]) expect_word(rank, peer);
    }
  }

  // What is wrong with a run of a result, or null.
  const char* judge(const Result& result, const Run& run, size_t input_offset) {
    if (result.kind == Result::Kind::kZero) return run.form == Form::kZero ? nullptr : "not zeros";
    const bool is_fold = result.kind == Result::Kind::kFold;
    if (run.form != (is_fold ? Form::kFinal : Form::kInput)) {
      return is_fold ? "not a final result" : "not an input";
    }
    if (run.offset != input_offset) return "which is the wrong offset";
    if (!expressions_.has_each_once(run.expression, result.first_rank, result.end_rank)) {
      return "which does not have each of the right inputs once";
    }
    if (specification_.is_canonical || !is_fold) {
      return expressions_.is_canonical(run.expression) ? nullptr : "not the canonical fold";
    }
    return agrees_with_other_ranks(result, run) ? nullptr : "where another rank folds otherwise";
  }

  bool agrees_with_other_ranks(const Result& result, const Run& run) {
    RunMap& known = known_folds_[{result.first_rank, result.end_rank}];
    const Range range{run.offset, run.bytes};
    if (known.first_written(range) == range.end()) known.write(range.offset, run);
    bool agrees = true;
    known.visit(range, [&](size_t /*place*/, const Run& other) {
      agrees = agrees && other.expression == run.expression;
    });
    return agrees;
  }

  const Specification& specification_;
  int size_;
  News news_;
  Expressions expressions_;
  SymbolicFold fold_;
  std::vector<Rank> ranks_;
  std::deque<int> ready_;
  // For each pair, counting from 1. Among thousands of ranks most pairs never need a queue.
  std::vector<uint32_t> queue_numbers_;
  std::deque<std::vector<Envelope>> queues_;
  std::deque<uint32_t> reading_times_;
  std::map<std::pair<int, int>, RunMap> known_folds_;  // By their ranks, and then input offsets.

  // For the step at hand.
  std::vector<RunReader> arrivals_;
  std::vector<RunReader*> operands_;
  Runs source_;
  Runs second_;
  Runs result_;
};

std::optional<std::string> simulate(const Specification& specification,
                                    std::span<const Schedule> schedules, News news) {
  try {
    Simulation(specification, schedules, news).run();
  } catch (const Error& flaw) {
    return flaw.what();
  }
  return std::nullopt;
}

}  // namespace

// News of all ranks costs a word for each rank and message. Less news can only add flaws, and it
// proves most schedules.
std::optional<std::string> find_flaw(const Specification& specification,
                                     std::span<const Schedule> schedules) {
  if (!simulate(specification, schedules, News::kOfSender)) return std::nullopt;
  return simulate(specification, schedules, News::kOfAllRanks);
}

}  // namespace rf::schedule
