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
constexpr Duration kFinalizePatience = std::chrono::seconds(5);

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

// PMIx's calls cannot be interrupted, so each has a thread that its caller may leave behind. The
// threads that PMIx starts inherit its blocked signals.
using Errand = std::shared_future<std::string>;

Errand start_errand(std::function<std::string()> work) {
  const auto task = std::make_shared<std::packaged_task<std::string()>>(std::move(work));
  Errand errand = task->get_future();
  os::start_thread("rankfold-pmix", [task] { (*task)(); }).detach();
  return errand;
}

std::string await(const Errand& errand, const BeforeWaiting& before_waiting) {
  while (errand.wait_for(before_waiting()) != std::future_status::ready) {
  }
  return errand.get();
}

// mpirun fails a job whose client never finalizes. That is left until exit, since PMIx counts its
// users but does not promise that MPI_Init can start it again once all have left.
void finalize_at_exit() {
  static const os::HomeProcess home;
  std::atexit([] {
    try {
      if (!home.is_current()) return;
      start_errand([] {
        pmix().finalize(nullptr, 0);
        return std::string();
      }).wait_for(kFinalizePatience);
    } catch (const std::exception&) {
      return;  // mpirun will say so.
    }
  });
}

// Connects the first time.
const pmix_proc_t& self() {
  static const pmix_proc_t process = [] {
    pmix_proc_t named{};
    check(pmix().init(&named, nullptr, 0), "PMIx_Init");
    finalize_at_exit();
    return named;
  }();
  return process;
}

// Jobs under one set of daemons share their names.
void set_key(pmix_key_t& key, const std::string& name) {
  fmt::format("rankfold.{:x}.{}", checksum_of(self().nspace), name).copy(key, PMIX_MAX_KEYLEN);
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

std::string publish(const std::string& name, std::string text) {
  pmix_info_t notice{};
  set_key(notice.key, name);
  notice.value = view_as_value(text);
  check(pmix().publish(&notice, 1), "PMIx_Publish");
  return text;
}

std::string look_up(const std::string& name) {
  pmix_pdata_t notice{};
  set_key(notice.key, name);
  const pmix_status_t status = pmix().lookup(&notice, 1, nullptr, 0);
  if (status != PMIX_ERR_NOT_FOUND) check(status, "PMIx_Lookup");
  return take_text(notice.value);
}

std::string pass_through_fence(std::string text) {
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
  pmix_proc_t process = self();
  process.rank = PMIX_RANK_WILDCARD;
  check(pmix().fence(&process, 1, &collect, 1), "PMIx_Fence");
  if (!text.empty()) return text;

  process.rank = 0;
  pmix_value_t* value = nullptr;
  check(pmix().get(&process, key, nullptr, 0, &value), "PMIx_Get");
  const std::unique_ptr<pmix_value_t, void (*)(void*)> owner(value, std::free);
  return take_text(*value);
}

// A second try waits for the same fence.
Courier make_fence_courier() {
  return [errand = Errand()](const std::string& text, const BeforeWaiting& wait) mutable {
    if (!errand.valid()) errand = start_errand([text] { return pass_through_fence(text); });
    try {
      return await(errand, wait);
    } catch (const Error& error) {
      if (error.status() != RF_ERROR_TIMEOUT) throw;
      throw Error(RF_ERROR_TIMEOUT,
                  "timed out waiting for all ranks to join the communicator: PMIx does not say "
                  "which have not");
    }
  };
}

}  // namespace

Courier find_pmix_courier(int rank, PmixWay way) {
  if (!is_set("PMIX_NAMESPACE") || pmix().handle == nullptr) return nullptr;
  if (way == PmixWay::kFence) return make_fence_courier();
  const auto post = [](const std::string& name, const std::string& text,
                       const BeforeWaiting& wait) {
    await(start_errand([=] { return publish(name, text); }), wait);
  };
  const auto find = [](const std::string& name, const BeforeWaiting& wait) {
    const std::string text = await(start_errand([=] { return look_up(name); }), wait);
    return text.empty() ? std::nullopt : std::optional(text);
  };
  return make_courier({post, find}, rank);
}

std::string describe_pmix() {
  if (pmix().handle == nullptr) return fmt::format("no ({} cannot be loaded)", kLibraryName);
  const std::string version = pmix().version();
  return version.substr(0, version.find(" ("));
}

}  // namespace rf::bootstrap
