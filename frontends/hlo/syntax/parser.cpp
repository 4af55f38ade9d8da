#include "syntax/parser.hpp"

#include <ranges>

#include "data/limits.hpp"

namespace rf::hlo {

class Parser::Nesting {
 public:
  explicit Nesting(Parser& parser) : parser_(parser) {
    if (std::cmp_equal(parser.scopes_.size(), kMostNesting)) {
      parser.in_.fail(parser.in_.at(), "regions nest deeper than the limit of {}", kMostNesting);
    }
    parser.scopes_.emplace_back();
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { parser_.scopes_.pop_back(); }

 private:
  Parser& parser_;
};

Module parse(Section section, bool (*knows_op)(std::string_view)) {
  Module module;
  module.section = std::make_unique<Section>(std::move(section));
  Parser(module, knows_op).read_all();
  return module;
}

void Parser::read_all() {
  module_.op.section = module_.section.get();
  module_.op.at = in_.at();
  try {
    while (!in_.is_at_end()) {
      if (in_.peek() == '#' || in_.peek() == '!') {
        const std::string_view alias = in_.sigil_name();
        in_.expect('=');
        module_.section->aliases[alias] = in_.at();
        do in_.skip_term();
        while (in_.eat(':'));
      } else if (in_.rest().starts_with("{-#")) {
        in_.skip_group();
      } else {
        read_top_level_op();
      }
    }
  } catch (const LocatedFailure&) {
    if (just_skipped_) just_skipped_->refuse_as_unsupported();
    throw;
  }
}

void Parser::read_top_level_op() {
  const bool is_generic = in_.peek() == '"';
  if (!is_generic && in_.peek_word().empty()) in_.fail_to_find("a module or a function");
  Op op = start_op();
  if (op.name == "module" || op.name == "builtin.module") {
    if (!module_.functions.empty()) {
      in_.fail(op.at, "a line of // ----- must come between modules");
    }
    if (is_generic) {
      read_generic_module(op);
    } else {
      if (in_.peek() == '@') module_.name = in_.symbol();
      if (in_.eat_word("attributes")) read_attributes(module_.op);
      read_module_body();
    }
  } else if (op.name != "func.func" && op.name != "sdy.mesh") {
    if (op.name == "HloModule") in_.fail(op.at, "this is HLO, and only StableHLO is read");
    in_.fail(op.at, "expected a module or a function, and not {}", op.name);
  } else if (is_generic) {
    read_generic_symbol(op);
  } else if (op.name == "sdy.mesh") {
    const std::string_view name = in_.symbol();
    in_.expect('=');
    module_.meshes.emplace(name, Attribute(*op.section, in_.at()));
    in_.skip_term();
    if (in_.peek() == '{') in_.skip_group();
  } else {
    read_function(op);
  }
  in_.skip_location();
}

void Parser::read_generic_symbol(Op& op) {
  read_generic_parts(op);
  (void)read_signature(op);
  const std::string_view name = op.attribute("sym_name").name();
  if (op.name == "sdy.mesh") {
    module_.meshes.emplace(name, op.attribute("mesh"));
  } else {
    Scanner type = op.attribute("function_type").scanner();
    type.skip_group();
    if (!type.eat("->")) type.fail_to_find("'->'");
    std::swap(in_, type);
    const Declarations results = read_result_types();
    std::swap(in_, type);
    const std::optional<Attribute> visibility = op.find("sym_visibility");
    add_function(name, !visibility || visibility->name() == "public", std::move(op), results);
  }
}

void Parser::read_module_body() {
  const Nesting nesting(*this);
  in_.expect('{');
  if (in_.peek() == '^') {
    in_.sigil_name();
    in_.expect(':');
  }
  while (!in_.eat('}')) read_top_level_op();
}

void Parser::read_generic_module(Op& op) {
  in_.expect('(');
  in_.expect(')');
  if (in_.eat('<')) {
    read_attributes(module_.op);
    in_.expect('>');
  }
  in_.expect('(');
  read_module_body();
  in_.expect(')');
  if (in_.peek() == '{') read_attributes(module_.op);
  (void)read_signature(op);
  if (const std::optional<Attribute> name = module_.op.find("sym_name"))
    module_.name = name->name();
}

void Parser::read_function(Op& op) {
  const bool is_public = !in_.eat_word("private") && !in_.eat_word("nested");
  in_.eat_word("public");
  const std::string_view name = in_.symbol();
  std::vector<Argument> arguments;
  Scanner first = in_;
  first.expect('(');
  first.peek() == '%' || is_public ? read_arguments(arguments) : in_.skip_group();
  const Declarations results = in_.eat("->") ? read_result_types() : Declarations();
  if (in_.eat_word("attributes")) read_attributes(op);
  if (!is_public && in_.peek() != '{') return;  // It is only declared.
  op.regions.push_back(read_region(arguments));
  add_function(name, is_public, std::move(op), results);
}

void Parser::add_function(std::string_view name, bool is_public, Op op,
                          const Declarations& results) {
  if (op.regions.size() != 1) op.fail("needs one body");
  if (module_.functions.contains(name)) in_.fail(op.at, "@{} is defined twice", name);
  check_operands(op.regions[0].ops.back(), results);
  module_.functions.emplace(name, Function{name, is_public, std::move(op)});
}

Op Parser::start_op() {
  Op op;
  op.section = module_.section.get();
  op.at = in_.at();
  if (++op_count_ > kMostOps) in_.fail(op.at, "there are more ops than the limit of {}", kMostOps);
  if (in_.peek() != '"' && in_.peek_word().empty()) in_.fail_to_find("an op");
  op.name = in_.word_or_string();
  if (op.name == "return") op.name = "func.return";
  if (op.name == "call") op.name = "func.call";
  return op;
}

Op Parser::read_op() {
  std::vector<std::pair<std::string_view, int64_t>> names;
  size_t count = 0;
  if (in_.peek() == '%') {
    in_.list_until('=', [&] {
      const size_t at = in_.at();
      if (in_.peek() != '%') in_.fail_to_find("the name of a result");
      const std::string_view name = in_.sigil_name();
      const int64_t size = in_.eat(':') ? in_.integer() : 1;
      count += size;
      if (size < 1 || count > kMostOps) in_.fail(at, "no op has {} results", size);
      names.emplace_back(name, size);
    });
  }
  const bool is_generic = in_.peek() == '"';
  Op op = start_op();
  just_skipped_.reset();
  if (is_generic) read_generic_parts(op);
  const Declarations results = is_generic ? read_signature(op) : read_custom_form(op, count);
  in_.skip_location();
  if (!names.empty() && results.size() != count) {
    op.fail("has {} results, but {} are named", results.size(), count);
  }
  auto next = static_cast<Name>(module_.values.size());
  for (const Declaration& declared : results) op.results.push_back(declare(declared));
  for (const auto& [name, size] : names) {
    bind(name, {next, size});
    next += size;
  }
  return op;
}

void Parser::read_generic_parts(Op& op) {
  in_.expect('(');
  in_.list_until(')', [&] { op.operands.push_back(read_operand()); });
  if (in_.eat('<')) {
    read_attributes(op);
    in_.expect('>');
  }
  if (in_.eat('(')) in_.list_until(')', [&] { op.regions.push_back(read_region()); });
  if (in_.peek() == '{') read_attributes(op);
}

Region Parser::read_region(const std::vector<Argument>& arguments) {
  const Nesting nesting(*this);
  std::vector<Argument> all = arguments;
  in_.expect('{');
  if (in_.peek() == '^') {
    in_.sigil_name();
    if (in_.peek() == '(') read_arguments(all);
    in_.expect(':');
  }
  Region region;
  for (const Argument& argument : all) {
    bind(argument.name, {region.arguments.emplace_back(declare(argument.declared)), 1});
  }
  do {
    if (in_.peek() == '}') in_.fail(in_.at(), "this region ends without a return");
    region.ops.push_back(read_op());
  } while (!region.ops.back().is_return());
  in_.expect('}');
  return region;
}

void Parser::read_arguments(std::vector<Argument>& arguments) {
  in_.expect('(');
  in_.list_until(')', [&] {
    if (in_.peek() != '%') in_.fail_to_find("the name of an argument");
    const std::string_view name = in_.sigil_name();
    in_.expect(':');
    arguments.push_back({name, read_declaration()});
    if (in_.peek() == '{') in_.skip_group();
    in_.skip_location();
  });
}

void Parser::read_attributes(Op& op) {
  in_.expect('{');
  in_.list_until('}', [&] {
    const size_t at = in_.at();
    const std::string_view key = in_.word_or_string();
    const bool is_unit = !in_.eat('=');
    op.attributes.emplace_back(key, Attribute(*op.section, is_unit ? at : in_.at(), is_unit));
    if (!is_unit) in_.skip_value();
  });
}

Name Parser::read_operand() {
  const size_t at = in_.at();
  if (in_.peek() != '%') in_.fail_to_find("an operand");
  const std::string_view name = in_.sigil_name();
  const int64_t index = in_.eat('#') ? in_.integer() : 0;
  for (const auto& scope : std::views::reverse(scopes_)) {
    const auto found = scope.find(name);
    if (found == scope.end()) continue;
    const auto [first, count] = found->second;
    if (index < 0 || index >= count) in_.fail(at, "{} has only {} results", name, count);
    return first + index;
  }
  in_.fail(at, "{} is not defined here", name);
}

Declaration Parser::read_declaration() {
  const size_t at = in_.at();
  return {read_type(in_), at};
}

Parser::Declarations Parser::read_result_types() {
  if (!in_.eat('(')) return {read_declaration()};
  Declarations types;
  in_.list_until(')', [&] {
    types.push_back(read_declaration());
    if (in_.peek() == '{') in_.skip_group();
  });
  return types;
}

Parser::Declarations Parser::read_signature(const Op& op) {
  in_.expect(':');
  if (in_.peek() != '(') in_.fail_to_find("'(' and the types of the operands");
  check_operands(op, read_result_types());
  if (!in_.eat("->")) in_.fail_to_find("'->'");
  return read_result_types();
}

void Parser::check_operands(const Op& op, const Declarations& stated) {
  if (stated.size() != op.operands.size()) {
    op.fail("has {} operands, but {} types are given for them", op.operands.size(), stated.size());
  }
  for (size_t index = 0; index < stated.size(); ++index) {
    Declaration& declared = module_.values[op.operands[index]];
    if (declared.type_at == 0) declared = stated[index];
    if (!stated[index].type && declared.type) refuse_type(*op.section, stated[index].type_at);
    if (declared.type && declared.type != stated[index].type) {
      in_.fail(stated[index].type_at, "operand {} of {} is {}, and not {}", index, op.name,
               describe(*declared.type), describe(*stated[index].type));
    }
  }
}

Name Parser::declare(const Declaration& declared) {
  if (module_.values.size() == 4 * kMostOps) in_.fail(in_.at(), "there are too many values");
  module_.values.push_back(declared);
  return static_cast<Name>(module_.values.size()) - 1;
}

void Parser::bind(std::string_view name, Binding binding) {
  if (scopes_.back().emplace(name, binding).second) return;
  in_.fail(name.data() - module_.section->source->text().data(), "{} is defined twice", name);
}

}  // namespace rf::hlo
