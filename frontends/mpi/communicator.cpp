#include "communicator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <mutex>
#include <string_view>
#include <utility>

#include "failure.hpp"
#include "host.hpp"

namespace rf::mpi {
namespace {

// Once the host has brought all ranks together, only a fault makes connecting them take long.
constexpr auto kConnectionTime = std::chrono::seconds(60);

// Those of a communicator of rankfold's.
constexpr int kMostRanks = 1024;

// The values of RANKFOLD_MPI.
enum Policy : uint8_t { kAuto, kRepeatable, kOneHost, kUnknown };
constexpr std::array<std::string_view, 3> kPolicyNames = {"auto", "repeatable", "one_host"};

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Policy read_policy() {
  const std::string_view name = setting("RANKFOLD_MPI");
  if (name.empty()) return kAuto;
  return static_cast<Policy>(std::ranges::find(kPolicyNames, name) - kPolicyNames.begin());
}

int64_t identify_host() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  check_host(PMPI_Get_processor_name(name.data(), &length));
  const std::string both = fmt::format("{} {}", name.data(), setting("RANKFOLD_HOST_LABEL"));
  return static_cast<int64_t>(std::hash<std::string>()(both) >> 1);
}

// RANKFOLD_TIMEOUT, or 0. A bad value is reported when rankfold reads it.
double read_timeout() {
  return std::strtod(std::string(setting("RANKFOLD_TIMEOUT")).c_str(), nullptr);
}

// The last two facts of a survey: a rank that leaves and a rank that calls, or -1.
void check_agreement(int64_t leaver, int64_t caller) {
  if (leaver < 0 || caller < 0) return;
  throw Failure(
      MPI_ERR_OTHER,
      fmt::format("rank {} called a collective, but rank {} called MPI_Finalize", caller, leaver));
}

// How far a rank has come in connecting. The greatest of all ranks counts.
enum Standing : uint8_t { kReady, kBusy, kFailed };

// Spares MPI_COMM_WORLD the look-up of an attribute.
std::atomic<Communicator*> world;

std::mutex open_mutex;
std::list<Communicator*>& open_communicators() {
  static auto& open = *new std::list<Communicator*>();
  return open;
}

}  // namespace

int Communicator::keyval() {
  static const int made = [] {
    const auto forget = [](MPI_Comm, int, void* value, void*) {
      const std::unique_ptr<Communicator> self(static_cast<Communicator*>(value));
      // Its handler has had any error, and the communicator should go all the same.
      self->finalize("MPI_Comm_free");
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    check_host(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr));
    return key;
  }();
  return made;
}

Communicator& Communicator::of(MPI_Comm host) {
  Communicator* known = host == MPI_COMM_WORLD ? world.load() : nullptr;
  if (known != nullptr) return *known;
  known = find(host);
  if (known == nullptr) known = make(host);
  if (known->failure_) std::rethrow_exception(known->failure_);
  if (host == MPI_COMM_WORLD) world.store(known);
  return *known;
}

Communicator* Communicator::find(MPI_Comm host) {
  Communicator* known = nullptr;
  int is_known = 0;
  check_host(PMPI_Comm_get_attr(host, keyval(), static_cast<void*>(&known), &is_known));
  return is_known != 0 ? known : nullptr;
}

Communicator* Communicator::make(MPI_Comm host) {
  std::unique_ptr<Communicator> made(new Communicator(host));
  try {
    if (made->reason_ == Reason::kNone) made->survey();
    if (made->reason_ == Reason::kNone) made->connect();
  } catch (const std::exception&) {
    made->failure_ = std::current_exception();
  }
  check_host(PMPI_Comm_set_attr(host, keyval(), made.get()));
  return made.release();
}

Communicator::Communicator(MPI_Comm host) : host_(host) {
  int is_inter = 0;
  check_host(PMPI_Comm_test_inter(host, &is_inter));
  check_host(PMPI_Comm_rank(host, &rank_));
  check_host(PMPI_Comm_size(host, &size_));
  if (is_inter != 0) reason_ = Reason::kInterCommunicator;
  const std::scoped_lock lock(open_mutex);
  open_communicators().push_back(this);
}

Communicator::~Communicator() {
  if (host_ == MPI_COMM_WORLD) world.store(nullptr);
  rf_comm_destroy(comm_);
  const std::scoped_lock lock(open_mutex);
  open_communicators().remove(this);
}

void Communicator::survey() {
  const int64_t host = identify_host();
  const int64_t policy = read_policy();
  const Poll::Values facts = {
      host, -host, policy, -policy, has_fast_fabric() ? 0 : 1, mpi::may_use_devices() ? 1 : 0,
      -1,   rank_};
  const auto [last_host, first_host, last_policy, first_policy, lacks_fabric, has_devices, leaver,
              caller] = Poll(host_, facts).await(read_timeout());
  check_agreement(leaver, caller);
  if (last_policy == kUnknown || last_policy != -first_policy) {
    throw Failure(MPI_ERR_ARG,
                  fmt::format("RANKFOLD_MPI is \"{}\" on rank {}; valid values, the same on all "
                              "ranks: auto, repeatable, one_host",
                              setting("RANKFOLD_MPI"), rank_));
  }
  may_use_devices_ = has_devices != 0;
  must_serve_ = policy == kRepeatable;
  if (last_host == -first_host) return;
  if (policy == kOneHost) reason_ = Reason::kSetting;
  if (policy == kAuto && lacks_fabric == 0) reason_ = Reason::kFastFabric;
  if (rank_ == 0 && setting("RANKFOLD_LOG") == "info") {
    const std::string choice = reason_ == Reason::kNone
                                   ? "rankfold serves their calls between hosts"
                                   : fmt::format("MPI serves their calls {}", describe(reason_));
    std::fprintf(stderr, "rankfold: a communicator of %d ranks: %s\n", size_, choice.c_str());
  }
}

// A rank that fails makes no further all-gather, and others may be waiting for it to join. So ranks
// poll each other's standing, in rounds, before each all-gather, while they wait, and at the end.
bool Communicator::are_all_well(bool is_well) {
  try {
    for (int64_t worst = kBusy; worst == kBusy && !has_heard_of_failure_;) {
      if (!round_) round_.emplace(host_, Poll::Values{is_well ? kReady : kFailed});
      worst = round_->await(read_timeout())[0];
      round_.reset();
      has_heard_of_failure_ = worst == kFailed;
    }
  } catch (const std::exception&) {
    has_heard_of_failure_ = true;
  }
  return !has_heard_of_failure_;
}

bool Communicator::should_stop_connecting() {
  try {
    if (!round_ && !has_heard_of_failure_) round_.emplace(host_, Poll::Values{kBusy});
    if (round_ && round_->has_ended()) {
      has_heard_of_failure_ = round_->await(0)[0] == kFailed;
      round_.reset();
    }
  } catch (const std::exception&) {
    has_heard_of_failure_ = true;
  }
  return has_heard_of_failure_ || std::chrono::steady_clock::now() > *deadline_;
}

void Communicator::connect() {
  const auto all_gather = [](void* context, const void* own, void* all, size_t bytes) {
    Communicator& self = *static_cast<Communicator*>(context);
    const int count = static_cast<int>(bytes);
    if (!self.are_all_well(true)) return 1;
    const int code = PMPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, self.host_);
    self.deadline_ = std::chrono::steady_clock::now() + kConnectionTime;
    return code == MPI_SUCCESS ? 0 : 1;
  };
  rf_comm_options options{};
  options.struct_size = sizeof options;
  if (setting("RANKFOLD_TIMEOUT").empty()) options.timeout_seconds = RF_NO_TIMEOUT;
  options.on_wait_context = this;
  options.on_wait = [](void* context) {
    progress_host();
    Communicator& self = *static_cast<Communicator*>(context);
    return self.deadline_ && self.should_stop_connecting() ? 1 : 0;
  };
  const rf_status status =
      rf_comm_create_from_all_gather(all_gather, this, rank_, size_, &options, &comm_);
  const bool is_own_failure = status != RF_OK && !has_heard_of_failure_;
  std::string cause = is_own_failure ? rf_last_error() : "another rank has failed";
  if (is_own_failure && status == RF_ERROR_ABORTED) {
    cause = "the ranks did not reach each other within a minute";
  }
  deadline_.reset();
  if (are_all_well(status == RF_OK)) return;

  rf_comm_destroy(std::exchange(comm_, nullptr));
  // Going on without rankfold would hide a mistake in its settings.
  const bool is_fatal =
      must_serve_ || (is_own_failure && status == RF_ERROR_MISMATCH) ||
      (is_own_failure && status == RF_ERROR_INVALID_ARGUMENT && size_ <= kMostRanks);
  if (Poll(host_, {is_fatal ? 1 : 0}).await(read_timeout())[0] != 0) {
    throw Failure(MPI_ERR_OTHER, "cannot set up a communicator: " + cause);
  }
  reason_ = Reason::kNoCommunicator;
  static std::atomic<bool> has_warned;
  if (is_own_failure && !has_warned.exchange(true)) {
    std::fprintf(stderr, "rankfold: rank %d: leaving a communicator of %d ranks to MPI: %s\n",
                 rank_, size_, cause.c_str());
  }
}

// A rank that only sent, as a broadcast's root does, learns of a mismatch here at the latest.
int Communicator::finalize(const char* function) {
  rf_error_info earlier{};
  if (comm_ == nullptr) return MPI_SUCCESS;
  const std::unique_ptr<rf_comm, void (*)(rf_comm*)> comm(std::exchange(comm_, nullptr),
                                                          rf_comm_destroy);
  rf_comm_get_error(comm.get(), &earlier);
  try {
    if (earlier.status == RF_OK) check(rf_comm_finalize(comm.get()));
    return MPI_SUCCESS;
  } catch (const std::exception&) {
    return report_current_exception(host_, function);
  }
}

int Communicator::finalize_all() {
  int first_code = MPI_SUCCESS;
  // An error handler may free communicators.
  for (;;) {
    std::unique_lock lock(open_mutex);
    if (open_communicators().empty()) break;
    Communicator* next = open_communicators().front();
    open_communicators().pop_front();
    lock.unlock();
    const int code = next->finalize("MPI_Finalize");
    if (first_code == MPI_SUCCESS) first_code = code;
  }
  return first_code;
}

std::function<void()> Communicator::announce_leaving() {
  if (find(MPI_COMM_WORLD) != nullptr) return nullptr;
  int rank = 0;
  check_host(PMPI_Comm_rank(MPI_COMM_WORLD, &rank));
  const auto poll =
      std::make_shared<Poll>(MPI_COMM_WORLD, Poll::Values{0, 0, 0, 0, 0, 0, rank, -1});
  return [poll] {
    const Poll::Values facts = poll->await(0);
    check_agreement(facts[6], facts[7]);
  };
}

}  // namespace rf::mpi
