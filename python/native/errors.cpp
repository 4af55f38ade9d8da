#include "errors.hpp"

#include <span>
#include <vector>

namespace rf::python {
void raise_described(const rf_error_info& info) {
  const nb::object error = make_error(info);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

nb::object make_error(const rf_error_info& info) {
  // Making objects may run Python code that fails another call, and so overwrites what info shows.
  const std::string text = info.message;
  const std::span given(info.ranks, static_cast<size_t>(info.rank_count));
  const std::vector<int32_t> culprits(given.begin(), given.end());

  nb::list ranks;
  for (const int32_t rank : culprits) ranks.append(rank);
  // A message may quote a path, or have been cut short within a character.
  const nb::object message =
      nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
  const nb::object type =
      nb::module_::import_("rankfold.errors").attr("_BY_STATUS")[info.status - 1];
  return type(message, ranks, info.call == 0 ? nb::none() : nb::cast(info.call));
}

void raise_error(rf_status status, const std::string& message) {
  raise_described({status, 0, 0, nullptr, message.c_str(), {}});
}

void raise_last_error() {
  rf_error_info info{};
  rf_get_last_error(&info);
  raise_described(info);
}

}  // namespace rf::python
