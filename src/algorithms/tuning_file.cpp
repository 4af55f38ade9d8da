#include "algorithms/tuning_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "algorithms/wishes.hpp"
#include "base/cancellation.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"

namespace rf::algorithms {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "rankfold-tuning";
constexpr uint64_t kVersion = 1;
constexpr size_t kLongestFile = 4 * kMiB;

struct NumericCondition {
  const char* key;
  std::optional<uint64_t> TuningRule::* field;
  uint64_t least;
};

constexpr auto kNumericConditions = std::to_array<NumericCondition>({
    {"ranks", &TuningRule::ranks, 1},
    {"cores", &TuningRule::cores, 1},
    {"hosts", &TuningRule::hosts, 1},
    {"min_bytes", &TuningRule::min_bytes, 0},
    {"max_bytes", &TuningRule::max_bytes, 0},
});

[[noreturn]] void throw_unreadable(int error_number) {
  throw_invalid("it cannot be read: {}", std::generic_category().message(error_number));
}

std::string read_file(const std::string& path) {
  const NoCancellation no_cancellation;
  // Opening a pipe or reading a device might never end.
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) throw_unreadable(errno);
  if (!S_ISREG(facts.st_mode)) throw_invalid("it is not a regular file");
  if (std::cmp_greater(facts.st_size, kLongestFile)) {
    throw_invalid("it is longer than {} MiB", kLongestFile / kMiB);
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  if (!file) throw_unreadable(errno);
  std::string text;
  std::array<char, kPageBytes> block{};
  while (text.size() < kLongestFile && std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw_unreadable(errno);
  }
  return text;
}

Json parse_json(const std::string& text) {
  if (text.empty()) throw_invalid("it is empty");
  // The parser would take a zero byte for the end.
  if (text.find('\0') != std::string::npos) throw_invalid("it is damaged, or is not UTF-8 text");
  // It would also keep just the last of two equal keys.
  std::vector<std::set<Json>> keys_of_open_objects;
  const auto reject_repeats = [&](int /*depth*/, Json::parse_event_t event, const Json& key) {
    if (event == Json::parse_event_t::object_start) keys_of_open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) keys_of_open_objects.pop_back();
    if (event == Json::parse_event_t::key && !keys_of_open_objects.back().insert(key).second) {
      throw_invalid("an object has the key {:.60} twice", key.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, reject_repeats);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw_invalid("it is damaged or cut short: {:.200}", reason.substr(reason.find(' ') + 1));
  }
}

// A value of the file, and the way to it.
class Node {
 public:
  Node(const Json& json, std::string name) : json_(json), name_(std::move(name)) {}

  [[noreturn]] void reject(std::string_view wanted) const {
    const std::string found =
        json_.is_primitive() ? json_.dump(-1, ' ', true) : fmt::format("an {}", json_.type_name());
    throw_invalid("{} is {:.60}; it must be {}", name_, found, wanted);
  }

  // A key that is misspelt, or that a later version brought, must not go unnoticed.
  void expect_object(std::initializer_list<std::string_view> keys) const {
    if (!json_.is_object()) reject("an object");
    for (const auto& [key, value] : json_.items()) {
      if (std::ranges::find(keys, key) != keys.end()) continue;
      throw_invalid("{} has the unknown key \"{:.60}\"; valid keys: {}", name_, key,
                    fmt::join(keys, ", "));
    }
  }

  [[nodiscard]] bool has(const char* key) const { return json_.contains(key); }

  Node operator[](const char* key) const {
    if (!has(key)) throw_invalid("{} lacks the key \"{}\"", name_, key);
    return {json_.at(key), name_ == kWholeFile ? key : fmt::format("{}.{}", name_, key)};
  }

  [[nodiscard]] std::vector<Node> items() const {
    if (!json_.is_array()) reject("an array");
    std::vector<Node> nodes;
    nodes.reserve(json_.size());
    for (const Json& item : json_) {
      nodes.emplace_back(item, fmt::format("{}[{}]", name_, nodes.size()));
    }
    return nodes;
  }

  [[nodiscard]] uint64_t number(uint64_t least) const {
    // Scripts write 1024.0 or 1e6 for whole numbers.
    const double real = json_.is_number_float() ? json_.get<double>() : -1;
    const bool is_whole =
        json_.is_number_unsigned() || (real >= 0 && real < 0x1p64 && real == std::trunc(real));
    if (!is_whole || json_.get<uint64_t>() < least) {
      reject(fmt::format("a whole number, at least {}", least));
    }
    return json_.get<uint64_t>();
  }

  [[nodiscard]] bool truth() const {
    if (!json_.is_boolean()) reject("true or false");
    return json_.get<bool>();
  }

  [[nodiscard]] std::string text() const {
    if (!json_.is_string()) reject("a string");
    return json_.get<std::string>();
  }

  [[nodiscard]] std::string one_of(const std::vector<std::string_view>& names) const {
    if (!json_.is_string() || std::ranges::count(names, json_.get<std::string>()) == 0) {
      reject(fmt::format("{}{}", names.size() > 1 ? "one of " : "", fmt::join(names, ", ")));
    }
    return json_.get<std::string>();
  }

  static constexpr const char* kWholeFile = "the file";

 private:
  const Json& json_;
  std::string name_;
};

TuningRule read_rule(const Node& node) {
  node.expect_object({"when", "prefer"});
  const Node when = node["when"];
  when.expect_object({"collective", "ranks", "cores", "hosts", "min_bytes", "max_bytes", "widens"});
  TuningRule rule{find_collective(when["collective"].one_of(collective_names()))->collective};
  for (const auto& [key, field, least] : kNumericConditions) {
    if (when.has(key)) rule.*field = when[key].number(least);
  }
  if (rule.max_bytes && rule.max_bytes < rule.min_bytes) {
    when["max_bytes"].reject("at least min_bytes");
  }
  if (when.has("widens")) rule.widens = when["widens"].truth();
  const auto forbid = [&](const char* key, const char* reason) {
    if (!when.has(key)) return;
    when[key].reject(
        fmt::format("left out, since {} {}", collective_name(rule.collective), reason));
  };
  if (!is_reduction(rule.collective)) forbid("widens", "folds nothing");
  for (const char* key : {"min_bytes", "max_bytes"}) {
    if (!has_agreed_size(rule.collective)) forbid(key, "has no size that all ranks know");
  }
  for (const Node& name : node["prefer"].items()) {
    rule.prefer.push_back(name.one_of(algorithm_names(rule.collective)));
  }
  return rule;
}

Tuning read_tuning(const Json& json) {
  const Node file(json, Node::kWholeFile);
  if (!file.has("format")) throw_invalid("it is no tuning file, since it lacks the key \"format\"");
  (void)file["format"].one_of({kFormat});
  if (const uint64_t version = file["version"].number(1); version > kVersion) {
    throw_invalid(
        "it has version {}, which is newer than this release's {}; make another with `rankfold "
        "tune`",
        version, kVersion);
  }
  file.expect_object({"format", "version", "about", "rules"});
  Tuning tuning;
  if (file.has("about")) tuning.about = file["about"].text();
  for (const Node& rule : file["rules"].items()) tuning.rules.push_back(read_rule(rule));
  return tuning;
}

std::string format_rule(const TuningRule& rule) {
  std::string when = fmt::format(R"("collective": "{}")", collective_name(rule.collective));
  for (const auto& [key, field, least] : kNumericConditions) {
    if (rule.*field) when += fmt::format(R"(, "{}": {})", key, *(rule.*field));
  }
  if (rule.widens) when += fmt::format(R"(, "widens": {})", *rule.widens);
  std::string prefer;
  for (const std::string& name : rule.prefer) {
    prefer += fmt::format(R"({}"{}")", prefer.empty() ? "" : ", ", name);
  }
  return fmt::format(R"({{"when": {{{}}}, "prefer": [{}]}})", when, prefer);
}

}  // namespace

Tuning load_tuning(const std::string& path, std::string_view source) {
  try {
    Tuning tuning = read_tuning(parse_json(read_file(path)));
    tuning.path = path;
    tuning.checksum = checksum_of(format_tuning(tuning.rules, ""));
    return tuning;
  } catch (const Error& error) {
    throw_invalid("cannot use the tuning file \"{}\" ({}): {}", path, source, error.what());
  }
}

std::string format_tuning(std::span<const TuningRule> rules, std::string_view about) {
  std::string lines;
  for (const TuningRule& rule : rules) {
    lines += (lines.empty() ? "\n    " : ",\n    ") + format_rule(rule);
  }
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"about\": {},\n  \"rules\": [{}\n  "
      "]\n}}\n",
      kFormat, kVersion, Json(about).dump(), lines);
}

}  // namespace rf::algorithms
