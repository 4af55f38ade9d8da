#include "algorithms/configure.hpp"

#include "algorithms/tuning_file.hpp"
#include "algorithms/wishes.hpp"
#include "base/error.hpp"

namespace rf::algorithms {
namespace {

std::shared_ptr<const Tuning> load_unless_empty(std::string_view path, std::string_view source) {
  if (path.empty()) return nullptr;
  return std::make_shared<const Tuning>(load_tuning(std::string(path), source));
}

}  // namespace

Settings configure(const rf_comm_options& options) {
  Settings settings = read_settings();
  const std::string_view list = environment_value("RANKFOLD_ALGORITHM");
  if (options.algorithm == nullptr && !list.empty()) {
    const Wishes wishes(list, "RANKFOLD_ALGORITHM");
    settings.algorithm = wishes.text();
    settings.relaxed = wishes.says_relaxed();
  }
  if (options.tuning_file == nullptr) {
    settings.tuning = load_unless_empty(environment_value("RANKFOLD_TUNING"), "RANKFOLD_TUNING");
  }
  if (options.transport != nullptr) {
    settings.transport = parse_transport(options.transport, "options.transport");
  }
  if (options.network_interface != nullptr) settings.network_interface = options.network_interface;
  if (options.host_label != nullptr) settings.host_label = options.host_label;
  return configure(options, std::move(settings));
}

Settings configure(const rf_comm_options& options, Settings settings) {
  settings.timeout = parse_timeout(options.timeout_seconds, settings.timeout);
  if (options.algorithm != nullptr) {
    const Wishes wishes(options.algorithm, "options.algorithm");
    if (wishes.says_relaxed()) {
      throw_invalid(
          "options.algorithm is \"{}\", but only RANKFOLD_ALGORITHM takes \"relaxed\"; set "
          "options.relaxed instead",
          options.algorithm);
    }
    settings.algorithm = wishes.text();
  }
  if (options.protocol != nullptr) {
    settings.protocol = parse_protocol(options.protocol, "options.protocol");
  }
  if (options.tuning_file != nullptr) {
    settings.tuning = load_unless_empty(options.tuning_file, "options.tuning_file");
  }
  if (options.relaxed != 0) settings.relaxed = true;
  return settings;
}

}  // namespace rf::algorithms
