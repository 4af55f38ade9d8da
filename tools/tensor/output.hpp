// What `rankfold explain` and `rankfold bench` print about indexed ops. Each text ends with a
// newline.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tensor/request.hpp"
#include "tensor/timing.hpp"

namespace rf::tensor_tool {

struct Family {
  const char* name;
  bool is_on_device;
  std::vector<const ops::VariantInfo*> variants;
};

struct Row {
  std::string arguments;
  Timing timing;
};

[[nodiscard]] std::string list_variants(std::span<const Family> families, bool json);

// About the request's first plan.
[[nodiscard]] std::string explain(const Request& request, bool json);

[[nodiscard]] std::string table_header();
[[nodiscard]] std::string table_row(const Row& row);
[[nodiscard]] std::string json_document(std::span<const Row> rows);

}  // namespace rf::tensor_tool
