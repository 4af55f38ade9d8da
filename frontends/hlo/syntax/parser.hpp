// What parser.cpp and custom_forms.cpp share.
#pragma once

#include "syntax/module.hpp"

namespace rf::hlo {

class Parser {
 public:
  Parser(Module& module, bool (*knows_op)(std::string_view))
      : module_(module), in_(*module.section, module.section->begin), knows_op_(knows_op) {}

  void read_all();

 private:
  using Declarations = std::vector<Declaration>;
  struct Argument {
    std::string_view name;
    Declaration declared;
  };
  // `%name:count`.
  struct Binding {
    Name first;
    int64_t count;
  };
  class Nesting;

  // parser.cpp: the structure, and the generic form.
  void read_top_level_op();
  void read_generic_symbol(Op& op);
  void read_module_body();
  void read_generic_module(Op& op);
  void read_function(Op& op);
  void add_function(std::string_view name, bool is_public, Op op, const Declarations& results);
  [[nodiscard]] Op start_op();
  [[nodiscard]] Op read_op();
  void read_generic_parts(Op& op);
  [[nodiscard]] Region read_region(const std::vector<Argument>& arguments = {});
  void read_arguments(std::vector<Argument>& arguments);
  void read_attributes(Op& op);
  [[nodiscard]] Name read_operand();
  [[nodiscard]] Declaration read_declaration();
  [[nodiscard]] Declarations read_result_types();
  [[nodiscard]] Declarations read_signature(const Op& op);
  void check_operands(const Op& op, const Declarations& stated);
  Name declare(const Declaration& declared);
  void bind(std::string_view name, Binding binding);

  // custom_forms.cpp. Each gives the types of the results.
  [[nodiscard]] Declarations read_custom_form(Op& op, size_t result_count);
  [[nodiscard]] Declarations read_plain_form(Op& op, size_t result_count);
  [[nodiscard]] Declarations read_reduce(Op& op);
  [[nodiscard]] Declarations read_while(Op& op);
  [[nodiscard]] Declarations read_computation(Op& op);
  [[nodiscard]] Declarations read_type_list();
  void read_plain_item(Op& op, Declarations& literal_type);
  void read_return(Op& op);
  void skip_unknown_form();
  void note_attribute(Op& op, std::string_view key);
  [[nodiscard]] Region make_applied_region(const Op& applied, Name initial);

  Module& module_;
  Scanner in_;
  bool (*knows_op_)(std::string_view);
  std::vector<std::unordered_map<std::string_view, Binding>> scopes_;
  size_t op_count_ = 0;
  // If it was passed over wrongly, it is to blame for what follows.
  std::optional<Op> just_skipped_;
};

}  // namespace rf::hlo
