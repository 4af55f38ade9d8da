// The custom syntax of ops. Most share one plain form: operands and `key = value` with commas
// between, then attributes, then types.
#include <algorithm>
#include <array>

#include "syntax/parser.hpp"

namespace rf::hlo {
namespace {

struct Keyword {
  std::string_view op;
  std::string_view written;
  std::string_view attribute;
  std::string_view after_x{};  // For `[0] x [1]`.
};

constexpr auto kKeywords = std::to_array<Keyword>({
    {"stablehlo.broadcast", "sizes", "broadcast_sizes"},
    {"stablehlo.broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"stablehlo.concatenate", "dim", "dimension"},
    {"stablehlo.dot_general", "batching_dims", "lhs_batching_dimensions",
     "rhs_batching_dimensions"},
    {"stablehlo.dot_general", "contracting_dims", "lhs_contracting_dimensions",
     "rhs_contracting_dimensions"},
    {"stablehlo.dynamic_slice", "sizes", "slice_sizes"},
    {"stablehlo.get_dimension_size", "dim", "dimension"},
    {"stablehlo.iota", "dim", "iota_dimension"},
    {"stablehlo.pad", "high", "edge_padding_high"},
    {"stablehlo.pad", "interior", "interior_padding"},
    {"stablehlo.pad", "low", "edge_padding_low"},
    {"stablehlo.reverse", "dims", "dimensions"},
    {"stablehlo.transpose", "dims", "permutation"},
});

Keyword find_keyword(std::string_view op, std::string_view written) {
  const auto* found = std::ranges::find_if(
      kKeywords, [&](const Keyword& each) { return each.op == op && each.written == written; });
  return found != kKeywords.end() ? *found : Keyword{op, written, written};
}

}  // namespace

Parser::Declarations Parser::read_custom_form(Op& op, size_t result_count) {
  if (op.is_return()) {
    read_return(op);
    return {};
  }
  if (op.name == "stablehlo.reduce") return read_reduce(op);
  if (op.name == "stablehlo.while") return read_while(op);
  if (op.name == "sdy.manual_computation" || op.name == "sdy.named_computation") {
    return read_computation(op);
  }
  if (knows_op_(op.name)) return read_plain_form(op, result_count);
  just_skipped_ = op;
  skip_unknown_form();
  return Declarations(result_count);
}

void Parser::note_attribute(Op& op, std::string_view key) {
  op.attributes.emplace_back(key, Attribute(*op.section, in_.at()));
  in_.skip_term();
}

Parser::Declarations Parser::read_type_list() {
  Declarations types;
  do types.push_back(read_declaration());
  while (in_.eat(','));
  return types;
}

void Parser::read_return(Op& op) {
  if (in_.peek() == '{') read_attributes(op);
  if (in_.peek() != '%') return;
  do op.operands.push_back(read_operand());
  while (in_.eat(','));
  if (in_.peek() == '{') read_attributes(op);
  in_.expect(':');
  check_operands(op, read_type_list());
}

void Parser::read_plain_item(Op& op, Declarations& literal_type) {
  if (in_.peek() == '%') {
    op.operands.push_back(read_operand());
    if (in_.peek() == '[') note_attribute(op, "ranges");
    if (in_.peek() == '<') note_attribute(op, "sharding");
    if (in_.eat_word("group_id") && in_.eat('=')) in_.integer();
    return;
  }
  const std::string_view word = in_.peek_word();
  if (word.starts_with("dense") || word == "sparse") {
    note_attribute(op, "value");
    in_.expect(':');
    literal_type = {read_declaration()};
    return;
  }
  if (word.empty()) in_.fail_to_find("an operand");
  Scanner after = in_;
  after.word();
  if (!after.eat('=')) {
    if (op.name != "stablehlo.compare") in_.fail_to_find("an operand");
    return note_attribute(op, op.operands.empty() ? "comparison_direction" : "compare_type");
  }
  in_ = after;
  const Keyword keyword = find_keyword(op.name, word);
  note_attribute(op, keyword.attribute);
  if (keyword.after_x.empty()) return;
  in_.expect_word("x");
  note_attribute(op, keyword.after_x);
}

Parser::Declarations Parser::read_plain_form(Op& op, size_t result_count) {
  if (in_.peek() == '@') {
    const char* key = op.name == "func.call" ? "callee" : "call_target_name";
    op.attributes.emplace_back(key, Attribute(*op.section, in_.at()));
    in_.symbol();
  }
  if (in_.peek() == '"') in_.string();
  if (in_.peek() == '{') read_attributes(op);
  Declarations types;
  if (in_.eat('(')) {
    in_.list_until(')', [&] { read_plain_item(op, types); });
  } else if (in_.peek() != ':') {
    do read_plain_item(op, types);
    while (in_.eat(','));
  }
  if (in_.peek() == '{') read_attributes(op);

  if (op.name == "stablehlo.optimization_barrier" && in_.peek() != ':') return {};
  if (types.empty() || in_.peek() == ':') {
    Scanner after = in_;
    after.expect(':');
    if (after.peek() == '(') return read_signature(op);
    in_ = after;
    types = read_type_list();
    if (in_.eat("->")) {
      check_operands(op, types);
      return read_result_types();
    }
  }
  if (op.name.starts_with("check.") || op.name == "sdy.sharding_group") {
    types.resize(op.operands.size(), Declaration(types[0]));
    check_operands(op, types);
    return {};
  }
  // The short form ends with the results' types.
  const size_t count = op.name == "stablehlo.optimization_barrier"
                           ? types.size()
                           : std::clamp<size_t>(result_count, 1, types.size());
  return {types.end() - count, types.end()};
}

Region Parser::make_applied_region(const Op& applied, Name initial) {
  const Declaration scalar = module_.values[initial];
  Region region;
  region.arguments = {declare(scalar), declare(scalar)};
  region.ops = {applied, applied};
  region.ops[0].operands = region.arguments;
  region.ops[0].results = region.ops[1].operands = {declare(scalar)};
  region.ops[1].name = "stablehlo.return";
  return region;
}

Parser::Declarations Parser::read_reduce(Op& op) {
  std::vector<Name> initials;
  do {
    in_.expect('(');
    op.operands.push_back(read_operand());
    in_.expect_word("init");
    in_.expect(':');
    initials.push_back(read_operand());
    in_.expect(')');
  } while (in_.eat(','));
  op.operands.insert(op.operands.end(), initials.begin(), initials.end());
  std::optional<Op> applied;
  if (in_.eat_word("applies")) applied = start_op();
  in_.expect_word("across");
  in_.expect_word("dimensions");
  in_.expect('=');
  note_attribute(op, "dimensions");
  if (in_.peek() == '{') read_attributes(op);
  Declarations results = read_signature(op);
  if (applied) {
    op.regions.push_back(make_applied_region(*applied, initials[0]));
    return results;
  }

  // They are written in pairs, one for each input, but all left ones come first.
  in_.expect_word("reducer");
  std::vector<Argument> pairs;
  while (in_.peek() == '(') read_arguments(pairs);
  std::vector<Argument> arguments;
  for (const size_t side : {0, 1}) {
    for (size_t at = side; at < pairs.size(); at += 2) arguments.push_back(pairs[at]);
  }
  op.regions.push_back(read_region(arguments));
  return results;
}

Parser::Declarations Parser::read_while(Op& op) {
  std::vector<Argument> arguments;
  in_.expect('(');
  in_.list_until(')', [&] {
    if (in_.peek() != '%') in_.fail_to_find("the name of a loop variable");
    arguments.push_back({in_.sigil_name(), {}});
    in_.expect('=');
    op.operands.push_back(read_operand());
  });
  Declarations types = in_.eat(':') ? read_type_list() : Declarations();
  check_operands(op, types);
  for (size_t at = 0; at < types.size(); ++at) arguments[at].declared = types[at];
  if (in_.eat_word("attributes")) read_attributes(op);
  for (const char* keyword : {"cond", "do"}) {
    in_.expect_word(keyword);
    op.regions.push_back(read_region(arguments));
  }
  return types;
}

Parser::Declarations Parser::read_computation(Op& op) {
  if (in_.peek() == '<') in_.skip_group();
  in_.expect('(');
  in_.list_until(')', [&] { op.operands.push_back(read_operand()); });
  while (!in_.peek_word().empty()) {
    const std::string_view key = in_.word();
    in_.expect('=');
    note_attribute(op, key);
  }
  std::vector<Argument> arguments;
  read_arguments(arguments);
  op.regions.push_back(read_region(arguments));
  if (in_.peek() == '{') read_attributes(op);
  return read_signature(op);
}

// Up to a line that looks like the start of an op.
void Parser::skip_unknown_form() {
  while (in_.peek() != '}') {
    const std::string_view word = in_.peek_word();
    const bool may_start_op = in_.peek() == '%' || in_.peek() == '"' || word == "return" ||
                              word == "call" || word.find('.') != std::string_view::npos;
    if (may_start_op && in_.is_at_line_start()) return;
    if (!in_.eat(',')) in_.skip_term();
  }
}

}  // namespace rf::hlo
