#include "tensor/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace rf::tensor_tool {
namespace {

using ops::Op;

constexpr std::string_view kPrefix = "tensor_";

constexpr unsigned bit(Op op) { return 1U << static_cast<unsigned>(op); }

constexpr unsigned kGathers = bit(Op::kGather) | bit(Op::kGatherElements);
constexpr unsigned kScatters =
    bit(Op::kScatterElements) | bit(Op::kScatterRows) | bit(Op::kScatterFlat);
constexpr unsigned kIndexed = kGathers | kScatters;
constexpr unsigned kPool = bit(Op::kMaxPool);
constexpr unsigned kAll = kIndexed | kPool;

// A flag of the call needs --x. The others also serve a list of variants.
enum class Kind : uint8_t { kCall, kSetting, kBenchSetting };

struct Flag {
  std::string_view name;
  std::string_view value;  // Empty for a switch.
  unsigned ops;
  std::string_view help;
  Kind kind = Kind::kCall;
};

constexpr auto kFlags = std::to_array<Flag>({
    {"--x", "SHAPE", kAll, "The input or the table, such as 4096x128"},
    {"--indices", "SHAPE", kIndexed, "Such as 1024 or 64x16, or scalar"},
    {"--datatype", "TYPE", kAll, "Or -d. Default: f32"},
    {"--index-dtype", "TYPE", kIndexed, "i32, u32 or i64 (default)"},
    {"--axis", "N", kGathers | bit(Op::kScatterElements), "Default: 0"},
    {"--batch-dims", "N", bit(Op::kGather), "Default: 0"},
    {"--reduction", "NAME", kScatters, "none (default), add, mul, min or max"},
    {"--relaxed", "", kScatters, "Float sums may be folded in any order"},
    {"--out-of-place", "", bit(Op::kScatterElements), "Copy x to out first"},
    {"--out-of-range", "NAME", kIndexed, "error (default), skip, clamp, wrap or unchecked"},
    {"--negative-indices", "", kIndexed, "Negative indices count from the end"},
    {"--distribution", "NAME", kIndexed, "uniform (default), zipf, equal or sorted"},
    {"--x-strides", "LIST", kAll, "In elements, such as 8,1. Default: dense"},
    {"--indices-strides", "LIST", kIndexed, "Likewise"},
    {"--updates-strides", "LIST", kScatters, "Likewise"},
    {"--out-strides", "LIST", kGathers | kPool | bit(Op::kScatterElements), "Likewise"},
    {"--window", "SIZES", kPool, "Such as 3x3"},
    {"--global", "N", kPool, "Instead of a window: pool N whole dimensions"},
    {"--strides", "SIZES", kPool, "Default: the window"},
    {"--dilations", "SIZES", kPool, "Default: 1"},
    {"--padding", "NAME", kPool, "valid, same or same_lower"},
    {"--pads", "SIZES", kPool, "Cells of padding at both ends"},
    {"--pads-after", "SIZES", kPool, "At the far end, if those differ"},
    {"--ceil-mode", "", kPool, "Keep a last window that overhangs"},
    {"--channels-last", "", kPool, "x is N, spatial..., C"},
    {"--argmax", "", kPool, "Also find where each maximum is"},
    {"--memory", "NAME", kAll, "host, or for explain also cuda", Kind::kSetting},
    {"--variant", "NAMES", kAll, "Force these, such as a,b; or all that serve", Kind::kSetting},
    {"--threads", "N", kAll, "The most to use. Default: RANKFOLD_THREADS", Kind::kSetting},
    {"--time", "SECONDS", kAll, "For each measurement. Default: 0.2", Kind::kBenchSetting},
    {"--align", "BYTES", kAll, "Of every buffer. Default: as malloc gives", Kind::kBenchSetting},
    {"--json", "", kAll, "Print JSON", Kind::kSetting},
});

bool offers(Command command, const Flag& flag) {
  return command == Command::kBench || flag.kind != Kind::kBenchSetting;
}

const Flag& find_flag(Command command, std::string_view name) {
  const auto* const flag =
      std::ranges::find(kFlags, name == "-d" ? "--datatype" : name, &Flag::name);
  if (flag == kFlags.end() || !offers(command, *flag)) throw_invalid("unknown argument '{}'", name);
  return *flag;
}

std::optional<Op> find_op(std::string_view word) {
  if (word.starts_with(kPrefix)) word.remove_prefix(kPrefix.size());
  const auto* const name = std::ranges::find(ops::kOpNames, word);
  if (name == ops::kOpNames.end()) return std::nullopt;
  return static_cast<Op>(name - ops::kOpNames.begin());
}

std::string op_names() {
  return fmt::format("{}{}", kPrefix, fmt::join(ops::kOpNames, fmt::format(", {}", kPrefix)));
}

Op read_op(std::string_view word) {
  const std::optional<Op> op = find_op(word);
  if (!op) throw_invalid("unknown op '{}'; choose from {}", word, op_names());
  return *op;
}

void check_company(Command command, const Flags& flags) {
  if (!flags.op && (command == Command::kBench || flags.has("--x"))) {
    throw_invalid("the op is missing; choose from {}", op_names());
  }
  for (const Flag& flag : kFlags) {
    if (!flags.has(flag.name) || flag.kind != Kind::kCall) continue;
    if (!flags.has("--x")) throw_invalid("{} needs --x", flag.name);
    if ((flag.ops & bit(*flags.op)) == 0) {
      throw_invalid("{} does not apply to {}", flag.name,
                    ops::kOpNames[static_cast<size_t>(*flags.op)]);
    }
  }
}

}  // namespace

bool asks_for_indexed_op(Words words) {
  return std::ranges::any_of(words, [](std::string_view word) {
    const bool names_op = find_op(word) && word != "gather";  // That is also a collective.
    return word.starts_with(kPrefix) || names_op || word.substr(0, word.find('=')) == "--x";
  });
}

Flags read_flags(Command command, Words words) {
  Flags flags;
  std::optional<std::string_view> op;
  for (size_t next = 0; next < words.size();) {
    const std::string_view word = words[next++];
    if (!op && !word.starts_with('-')) {
      op = word;
      continue;
    }
    const size_t equals = word.find('=');
    const Flag& flag = find_flag(command, word.substr(0, equals));
    std::string_view value;
    if (equals != std::string_view::npos) {
      if (flag.value.empty()) throw_invalid("{} takes no value", flag.name);
      value = word.substr(equals + 1);
    } else if (!flag.value.empty() && next < words.size() && !words[next].starts_with("--")) {
      value = words[next++];
    }
    if (value.empty() && !flag.value.empty()) throw_invalid("{} needs a value", flag.name);
    if (!flags.values.emplace(flag.name, value).second) {
      throw_invalid("{} is given twice", flag.name);
    }
  }
  if (op) flags.op = read_op(*op);
  check_company(command, flags);
  return flags;
}

Flags read_example(std::string_view example, const Flags& given) {
  Flags flags = read_flags(Command::kExplain, split(example, " "));
  for (const auto& [name, value] : given.values) flags.values[name] = value;
  return flags;
}

std::string help_text(Command command) {
  std::string text =
      command == Command::kBench
          ? "Time an indexed op against this machine's copy bandwidth\n"
            "Usage: rankfold bench OP [OPTIONS]\n\nWithout --x, time each variant on its example.\n"
          : "Show how an indexed op would run\n"
            "Usage: rankfold explain [OP] [OPTIONS]\n\n"
            "For the collectives, see `rankfold explain all_reduce --help`.\n"
            "Without --x, list the variants.\n";
  text += fmt::format("OP is one of {}.\nWith --x, {} may be left out.\n\nOptions:\n", op_names(),
                      kPrefix);
  for (const Flag& flag : kFlags) {
    if (!offers(command, flag)) continue;
    text += fmt::format("  {:<26}{}\n", fmt::format("{} {}", flag.name, flag.value), flag.help);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace rf::tensor_tool
