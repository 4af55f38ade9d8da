#include "bootstrap/launchers/pmix.hpp"

#include <dlfcn.h>
#include <pmix.h>

#include <cstdlib>
#include <future>

#include "base/error.hpp"
#include "bootstrap/launchers/notice_board.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace rf::bootstrap {
namespace {

constexpr const char* kLibraryName = "libpmix.so.2";
constexpr const char* kJobVariable = "PMIX_NAMESPACE";
constexpr const char* kThreadName = "rankfold-pmix";
constexpr Duration kNap = std::chrono::milliseconds(5);
// For a thread that has been told to give up to disconnect.
constexpr Duration kPartingTime = std::chrono::seconds(1);

// The program's MPI must end up with the library that it was made for. So one that is loaded comes
// first, and then the one that came with mpirun.
void* open_library() {
  constexpr int kMode = RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE;
  if (void* loaded = dlopen(kLibraryName, kMode | RTLD_NOLOAD)) return loaded;
  if (const char* folder = secure_getenv("OMPI_LIBDIR_LOC")) {
    if (void* own = dlopen(fmt::format("{}/{}", folder, kLibraryName).c_str(), kMode)) return own;
  }
  return dlopen(kLibraryName, kMode);
}

// Only calls that all versions have: the header's macros expand to newer ones.
struct Library {
  template <typename Function>
  Function* find(const char* name) {
    void* const symbol = handle == nullptr ? nullptr : dlsym(handle, name);
    if (symbol == nullptr) handle = nullptr;
    return reinterpret_cast<Function*>(symbol);
  }

  void* handle = open_library();  // Null if any call is missing.
  decltype(&PMIx_Get_version) version = find<decltype(PMIx_Get_version)>("PMIx_Get_version");
  decltype(&PMIx_Error_string) describe = find<decltype(PMIx_Error_string)>("PMIx_Error_string");
  decltype(&PMIx_Initialized) is_initialised = find<decltype(PMIx_Initialized)>("PMIx_Initialized");
  decltype(&PMIx_Init) init = find<decltype(PMIx_Init)>("PMIx_Init");
  decltype(&PMIx_Finalize) finalize = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
  decltype(&PMIx_Publish) publish = find<decltype(PMIx_Publish)>("PMIx_Publish");
  decltype(&PMIx_Lookup) lookup = find<decltype(PMIx_Lookup)>("PMIx_Lookup");
  decltype(&PMIx_Put) put = find<decltype(PMIx_Put)>("PMIx_Put");
  decltype(&PMIx_Commit) commit = find<decltype(PMIx_Commit)>("PMIx_Commit");
  decltype(&PMIx_Fence) fence = find<decltype(PMIx_Fence)>("PMIx_Fence");
  decltype(&PMIx_Get) get = find<decltype(PMIx_Get)>("PMIx_Get");
};

const Library& pmix() {
  static const Library library;
  return library;
}

void check(pmix_status_t status, const char* call) {
  if (status == PMIX_SUCCESS) return;
  throw Error(RF_ERROR_SYSTEM,
              fmt::format("{} failed: {}; set {}=HOST:PORT and a secret to do without PMIx", call,
                          pmix().describe(status), kRendezvousVariable));
}

// Started again after PMIx_Finalize, PMIx 4 fails a later MPI_Init. PMIx 5 fails it unless the
// client before has finalized.
bool can_start_again() {
  const std::string_view version = pmix().version();
  const size_t begin = std::min(version.find_first_of("0123456789"), version.size());
  return parse_integer(version.substr(begin, version.find('.', begin) - begin)) >= 5;
}

void finalize_at_exit() {
  static const os::HomeProcess home;
  std::atexit([] {
    try {
      if (!home.is_current()) return;
      const auto done = std::make_shared<std::promise<pmix_status_t>>();
      const std::future<pmix_status_t> status = done->get_future();
      os::start_thread(kThreadName, [done] {
        done->set_value(pmix().finalize(nullptr, 0));
      }).detach();
      status.wait_for(5 * kPartingTime);
    } catch (const std::exception&) {
      return;  // mpirun will say so.
    }
  });
}

// mpirun fails a job whose client never finalizes. If MPI came first, its connection serves.
class Connection {
 public:
  Connection() {
    if (pmix().is_initialised() != 0) return;
    pmix_proc_t self{};
    check(pmix().init(&self, nullptr, 0), "PMIx_Init");
    ends_here_ = can_start_again();
    if (!ends_here_) finalize_at_exit();
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    if (ends_here_) pmix().finalize(nullptr, 0);
  }

 private:
  bool ends_here_ = false;
};

// Jobs under one set of daemons share their names.
void set_key(pmix_key_t& key, const std::string& name) {
  fmt::format("rankfold.{:x}.{}", checksum_of(environment_value(kJobVariable)), name)
      .copy(key, PMIX_MAX_KEYLEN);
}

pmix_value_t view_as_value(std::string& text) {
  pmix_value_t value{};
  value.type = PMIX_STRING;
  value.data.string = text.data();
  return value;
}

std::string take_text(const pmix_value_t& value) {
  if (value.type != PMIX_STRING || value.data.string == nullptr) return "";
  const std::unique_ptr<char, void (*)(void*)> owner(value.data.string, std::free);
  return owner.get();
}

void publish(const std::string& name, std::string text, const BeforeWaiting& /*unused*/) {
  pmix_info_t notice{};
  set_key(notice.key, name);
  notice.value = view_as_value(text);
  check(pmix().publish(&notice, 1), "PMIx_Publish");
}

std::optional<std::string> look_up(const std::string& name, const BeforeWaiting& /*unused*/) {
  pmix_pdata_t notice{};
  set_key(notice.key, name);
  const pmix_status_t status = pmix().lookup(&notice, 1, nullptr, 0);
  if (status != PMIX_ERR_NOT_FOUND) check(status, "PMIx_Lookup");
  const std::string text = take_text(notice.value);
  return text.empty() ? std::nullopt : std::optional(text);
}

std::string pass_through_fence(std::string text, const BeforeWaiting& /*unused*/) {
  pmix_key_t key{};
  set_key(key, "invitation");
  if (!text.empty()) {
    pmix_value_t value = view_as_value(text);
    check(pmix().put(PMIX_GLOBAL, key, &value), "PMIx_Put");
  }
  check(pmix().commit(), "PMIx_Commit");
  pmix_info_t collect{};
  std::string_view(PMIX_COLLECT_DATA).copy(collect.key, PMIX_MAX_KEYLEN);
  collect.value.type = PMIX_BOOL;
  collect.value.data.flag = true;
  pmix_proc_t process{};
  environment_value(kJobVariable).copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = PMIX_RANK_WILDCARD;
  check(pmix().fence(&process, 1, &collect, 1), "PMIx_Fence");
  if (!text.empty()) return text;

  process.rank = 0;
  pmix_value_t* value = nullptr;
  check(pmix().get(&process, key, nullptr, 0, &value), "PMIx_Get");
  const std::unique_ptr<pmix_value_t, void (*)(void*)> owner(value, std::free);
  return take_text(*value);
}

// PMIx's calls cannot be interrupted, so they run on a thread that the caller may leave behind. The
// threads that PMIx starts inherit its blocked signals.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  explicit Errand(Courier courier) : courier_(std::move(courier)) {}

  // After giving up, a second try waits for the same thread if that is still there.
  std::string run(const std::string& text, const BeforeWaiting& before_waiting) {
    is_abandoned_ = false;
    if (!result_.valid() || has_failed_) start(text);
    try {
      while (!await(before_waiting())) continue;
    } catch (const Error&) {
      is_abandoned_ = true;
      (void)await(kPartingTime);
      throw;
    }
    return result_.get();
  }

 private:
  [[nodiscard]] bool await(Duration limit) const {
    return result_.wait_for(limit) == std::future_status::ready;
  }

  void start(const std::string& text) {
    result_ = {};
    has_failed_ = false;
    const auto task = std::make_shared<std::packaged_task<std::string()>>(
        [self = shared_from_this(), text] { return self->deliver(text); });
    std::future<std::string> result = task->get_future();
    os::start_thread(kThreadName, [task] { (*task)(); }).detach();
    result_ = std::move(result);
  }

  std::string deliver(const std::string& text) try {
    const Connection connection;
    return courier_(text, [this] {
      if (is_abandoned_) throw Error(RF_ERROR_ABORTED, "an earlier creation gave up on PMIx");
      return kNap;
    });
  } catch (const std::exception&) {
    has_failed_ = true;
    throw;
  }

  Courier courier_;
  std::shared_future<std::string> result_;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

Courier find_pmix_courier(int rank, PmixWay way) {
  if (!is_set(kJobVariable) || pmix().handle == nullptr) return nullptr;
  const auto errand = std::make_shared<Errand>(
      way == PmixWay::kFence ? pass_through_fence : make_courier({publish, look_up}, rank));
  return [errand, way](const std::string& text, const BeforeWaiting& before_waiting) {
    try {
      return errand->run(text, before_waiting);
    } catch (const Error& error) {
      if (way != PmixWay::kFence || error.status() != RF_ERROR_TIMEOUT) throw;
      throw Error(RF_ERROR_TIMEOUT,
                  "timed out waiting for all ranks to join the communicator: PMIx does not say "
                  "which have not");
    }
  };
}

std::string describe_pmix() {
  if (pmix().handle == nullptr) return fmt::format("no ({} cannot be loaded)", kLibraryName);
  const std::string version = pmix().version();
  return version.substr(0, version.find(" ("));
}

}  // namespace rf::bootstrap
