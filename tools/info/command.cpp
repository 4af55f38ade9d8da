#include "info/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>

#include "algorithms/configure.hpp"
#include "algorithms/wishes.hpp"
#include "base/error.hpp"
#include "base/tuning_rules.hpp"
#include "bootstrap/launchers/pmix.hpp"
#include "bootstrap/secret.hpp"
#include "catalogue/coverage.hpp"
#include "doctor/doctor.hpp"
#include "kernels/fold.hpp"
#include "ops/blas.hpp"
#include "print.hpp"
#include "run/cores.hpp"
#include "transport/ucx/loader.hpp"

namespace rf::tools {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::span<const char* const>;

// The first name of each list is "auto".
std::vector<std::string> choices(Names names) { return {names.begin() + 1, names.end()}; }

template <typename Choice>
const char* name_of(Choice choice, Names names) {
  return names[static_cast<size_t>(choice)];
}

std::string_view value_or(const char* variable, std::string_view fallback) {
  const std::string_view value = environment_value(variable);
  return value.empty() ? fallback : value;
}

std::string describe_key_file() {
  const std::string path = bootstrap::key_file_path();
  if (path.empty()) return "(not set)";
  return access(path.c_str(), F_OK) == 0 ? path : path + " (missing)";
}

// Each value is spelt as its variable takes it.
Json describe_settings(const Settings& settings) {
  const int threads = read_thread_setting();
  return {
      {"RANKFOLD_TRANSPORT", name_of(settings.transport, kTransportNames)},
      {"RANKFOLD_ALGORITHM", settings.algorithm + (settings.relaxed ? ",relaxed" : "")},
      {"RANKFOLD_TUNING", settings.tuning ? settings.tuning->path : "(not set)"},
      {"RANKFOLD_PROTOCOL", name_of(settings.protocol, kProtocolNames)},
      {"RANKFOLD_TIMEOUT",
       settings.timeout == kForever ? "none" : fmt::format("{}", to_seconds(settings.timeout))},
      {"RANKFOLD_THREADS", threads == 0 ? "auto" : std::to_string(threads)},
      {"RANKFOLD_LOG", name_of(settings.log, kLogLevelNames)},
      {"RANKFOLD_TRACE", value_or("RANKFOLD_TRACE", "(not set)")},
      {"RANKFOLD_STATS", value_or("RANKFOLD_STATS", "0")},
      {"RANKFOLD_MPI", value_or("RANKFOLD_MPI", "auto")},
      {"RANKFOLD_BLAS", value_or("RANKFOLD_BLAS", "(not set)")},
      {"RANKFOLD_CUDA_MODULE", value_or("RANKFOLD_CUDA_MODULE", "(not set)")},
      {"RANKFOLD_INTERFACE", value_or("RANKFOLD_INTERFACE", "(not set)")},
      {"RANKFOLD_KEEPALIVE", fmt::format("{}", to_seconds(settings.keepalive))},
      {"RANKFOLD_HOST_LABEL", value_or("RANKFOLD_HOST_LABEL", "(not set)")},
      {"RANKFOLD_RENDEZVOUS", value_or("RANKFOLD_RENDEZVOUS", "(not set)")},
      {"RANKFOLD_SECRET", bootstrap::read_secret_variable().empty() ? "(not set)" : "(set)"},
      {"RANKFOLD_KEY_FILE", describe_key_file()},
  };
}

// UCX's version, or why there is none.
std::string describe_ucx() {
  namespace ucx = transport::ucx;
  try {
    const std::string path = ucx::module_beside(reinterpret_cast<const void*>(&rf_version));
    return ucx::load_module(path).ucx_version();
  } catch (const Error& error) {
    return error.what();
  }
}

std::string describe_cuda() {
  if (rf_memory_check(RF_MEMORY_CUDA) == RF_OK) return "yes";
  // The cause follows the names of the function and of what it lacks.
  constexpr std::string_view kLead = "not available: ";
  std::string_view cause = rf_last_error();
  if (const size_t lead = cause.find(kLead); lead != std::string_view::npos) {
    cause.remove_prefix(lead + kLead.size());
  }
  return fmt::format("no ({})", cause);
}

// Those that lie beside the library.
std::vector<std::string> find_front_ends() {
  std::filesystem::path path =
      transport::ucx::module_beside(reinterpret_cast<const void*>(&rf_version));
  std::vector<std::string> found;
  for (const char* name : {"mpi_openmpi", "mpi_mpich", "nccl"}) {
    path.replace_filename(fmt::format("librankfold_{}.so", name));
    if (access(path.c_str(), F_OK) == 0) found.emplace_back(name);
  }
  return found;
}

Json gather_facts() {
  const Json settings = describe_settings(algorithms::configure());
  const std::vector<Processors> cores = usable_cores();
  return {
      {"version", rf_version()},
      {"simd_targets", kernels::simd_targets()},
      {"cores", cores.size()},
      {"hardware_threads", count_processors(cores)},
      {"transports", Json::array({"shm", "tcp"})},
      {"pmix", bootstrap::describe_pmix()},
      {"ucx", describe_ucx()},
      {"blas", hlo::describe_blas()},
      {"cuda", describe_cuda()},
      {"front_ends", find_front_ends()},
      {"algorithms", algorithms::algorithm_names()},
      {"protocols", choices(kProtocolNames)},
      {"settings", settings},
  };
}

Json with_coverage(Json facts) {
  for (const auto& [collective, algorithm, order, protocols] : catalogue_tool::cover_entries()) {
    facts["catalogue"].push_back({{"collective", collective},
                                  {"algorithm", algorithm},
                                  {"order", order},
                                  {"protocols", protocols}});
  }
  for (const catalogue_tool::OpCoverage& row : catalogue_tool::cover_ops()) {
    facts["ops"][row.op] = {{"any_order", row.any_order},
                            {"rotated_if_relaxed", row.rotated_if_relaxed},
                            {"canonical_only", row.canonical_only}};
  }
  return facts;
}

std::string as_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump();
  if (value.empty()) return "(none)";
  return fmt::format("{}", fmt::join(value.get<std::vector<std::string>>(), ", "));
}

std::string as_table(const Json& facts) {
  std::string table;
  for (const auto& [name, value] : facts.items()) {
    table += value.is_object() ? '\n' + as_table(value)
                               : fmt::format("{:<21}{}\n", name, as_text(value));
  }
  return table;
}

}  // namespace

void add_info_command(CLI::App& app, int& exit_status) {
  CLI::App* const command =
      app.add_subcommand("info", "Show this build, this machine, the settings and the algorithms");
  const CLI::Option* const json = command->add_flag("--json")->description("Print JSON");
  command->callback([json, &exit_status] {
    const Json facts = gather_facts();
    print(json->count() != 0
              ? with_coverage(facts).dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
              : as_table(facts) + '\n' + catalogue_tool::describe_coverage());
    exit_status = 0;
  });
}

void add_doctor_command(CLI::App& app, int& exit_status) {
  const auto request = std::make_shared<doctor::Request>();
  CLI::App* const command =
      app.add_subcommand("doctor", "Examine a job's hosts and network, and give advice");
  command
      ->add_option("-n,--ranks", request->ranks,
                   "Start this many ranks; without it, join the job of a launcher")
      ->check(CLI::Range(1, kMaxRanks).description(""));
  command->add_option("--time", request->seconds_per_round, "Seconds for each round of pairs")
      ->capture_default_str();
  command->callback([request, &exit_status] { exit_status = doctor::run(*request); });
}

}  // namespace rf::tools
