#include "observe/observers.hpp"

#include <atomic>
#include <optional>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "observe/statistics.hpp"
#include "observe/tracer.hpp"
#include "os/at_exit.hpp"
#include "os/fork.hpp"

namespace rf::observe {
namespace {

struct OpenOutputs {
  std::mutex mutex;
  // Stays open, or a later communicator would start the file afresh.
  std::shared_ptr<const TraceFile> file;
  std::weak_ptr<Trace> trace;
  std::map<int, std::weak_ptr<Statistics>> statistics;  // By rank.
};

std::atomic<bool> has_ever_observed;

// A forked child leaves it alone: it is the parent's to finish, and may have been locked.
template <typename Output, typename Argument>
std::shared_ptr<Output> find_or_make(std::weak_ptr<Output>& known, const Argument& argument) {
  std::shared_ptr<Output> output = known.lock();
  if (!output) {
    output.reset(new Output(argument), [home = os::HomeProcess()](Output* own) {
      if (home.is_current()) delete own;
    });
    known = output;
  }
  return output;
}

bool wants_statistics() {
  const std::string_view text = environment_value("RANKFOLD_STATS");
  if (!text.empty() && text != "0" && text != "1") {
    throw_invalid("RANKFOLD_STATS is \"{}\"; valid values: 0, 1", text);
  }
  return text == "1";
}

// Runs after the program's own exit handlers and destructors, which may still make calls.
[[gnu::destructor]] void finish_outputs() {
  if (!has_ever_observed.load()) return;
  auto& open = os::process_local<OpenOutputs>();
  const std::unique_lock lock = os::lock_at_exit(open.mutex);
  if (!lock) return;
  if (const std::shared_ptr<Trace> trace = open.trace.lock()) trace->flush_at_exit();
  for (const auto& [rank, known] : open.statistics) {
    if (const std::shared_ptr<Statistics> statistics = known.lock()) statistics->print();
  }
}

class OutputObserver final : public engine::Observer {
 public:
  OutputObserver(Outputs outputs, Place place) : outputs_(std::move(outputs)) {
    if (outputs_.trace) tracer_.emplace(*outputs_.trace, std::move(place));
  }
  ~OutputObserver() override {
    if (tracer_ && home_.is_current()) outputs_.trace->flush();
  }

  void waited(const engine::Activity& activity, int peer,
              engine::Interval interval) noexcept override {
    if (outputs_.statistics) outputs_.statistics->add_wait(activity, interval.end - interval.start);
    trace([&] { tracer_->waited(activity, peer, interval); });
  }

  void ended(const engine::Activity& activity, engine::Interval interval,
             bool failed) noexcept override {
    engine::Activity shown = activity;
    if (shown.signature != nullptr && *shown.signature == Signature()) shown.name = "refused";
    if (outputs_.statistics) outputs_.statistics->add_call(shown, interval.end - interval.start);
    trace([&] {
      tracer_->ended(shown, interval, failed);
      // The program may be about to die.
      if (failed) outputs_.trace->flush();
    });
  }

 private:
  template <typename Work>
  void trace(const Work& work) noexcept {
    try {
      if (tracer_) work();
    } catch (const std::exception&) {
      // A lack of memory costs the event, and not the call.
    }
  }

  os::HomeProcess home_;
  Outputs outputs_;
  std::optional<Tracer> tracer_;
};

}  // namespace

Outputs open_outputs(int rank) {
  const bool counts = wants_statistics();
  const std::string path(environment_value("RANKFOLD_TRACE"));
  if (!counts && path.empty()) return {};

  has_ever_observed.store(true);
  auto& open = os::process_local<OpenOutputs>();
  const std::scoped_lock lock(open.mutex);
  Outputs outputs;
  if (!path.empty()) {
    if (!open.file || !open.file->is_at(path)) {
      open.file = std::make_shared<TraceFile>(path);
      open.trace.reset();
    }
    outputs.trace = find_or_make(open.trace, open.file);
    outputs.trace->add_track(rank);
  }
  if (counts) outputs.statistics = find_or_make(open.statistics[rank], rank);
  return outputs;
}

std::unique_ptr<engine::Observer> make_observer(const Outputs& outputs, Place place) {
  if (!outputs.trace && !outputs.statistics) return nullptr;
  return std::make_unique<OutputObserver>(outputs, std::move(place));
}

}  // namespace rf::observe
