#include "arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace rf::python {
namespace {

[[noreturn]] void refuse(nb::handle value, const char* name, std::string_view expected) {
  PyErr_Clear();
  raise_invalid("{} is {}; it should be {}", name, describe(value), expected);
}

}  // namespace

std::string describe(nb::handle value) {
  constexpr size_t kLongest = 60;
  const std::string text = nb::repr(value).c_str();
  return text.size() <= kLongest ? text : fmt::format("a {}", nb::inst_name(value).c_str());
}

bool is_list(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

int64_t to_int64(nb::handle value, const char* name) {
  const int64_t number = PyLong_AsLongLong(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) refuse(value, name, "an integer of 64 bits");
  return number;
}

int to_int(nb::handle value, const char* name) {
  const int64_t number = to_int64(value, name);
  if (!std::in_range<int>(number)) refuse(value, name, "an integer of 32 bits");
  return static_cast<int>(number);
}

bool to_bool(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

double to_double(nb::handle value, const char* name) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) refuse(value, name, "a number");
  return number;
}

std::vector<nb::object> to_items(nb::handle value, const char* name) {
  const nb::object list = nb::steal(PySequence_List(value.ptr()));
  if (!list.is_valid()) refuse(value, name, "a sequence");
  std::vector<nb::object> items;
  for (const nb::handle item : list) items.push_back(nb::borrow(item));
  return items;
}

std::vector<int64_t> to_int64s(nb::handle value, const char* name) {
  std::vector<int64_t> numbers;
  for (const nb::object& item : to_items(value, name)) {
    numbers.push_back(PyLong_AsLongLong(item.ptr()));
    if (PyErr_Occurred() != nullptr) refuse(value, name, "a sequence of integers");
  }
  return numbers;
}

std::pair<int, int> to_pair(nb::handle value, const char* name) {
  const std::vector<nb::object> items = to_items(value, name);
  if (items.size() != 2) refuse(value, name, "a pair");
  return {to_int(items[0], name), to_int(items[1], name)};
}

const char* to_text(nb::handle value, const char* name) {
  if (value.is_none()) return nullptr;
  Py_ssize_t length = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &length);
  if (text == nullptr || std::cmp_not_equal(std::strlen(text), length)) {
    refuse(value, name, "a string without null characters");
  }
  return text;
}

int to_choice(nb::handle value, const char* name, std::span<const std::string_view> choices) {
  const char* text = PyUnicode_Check(value.ptr()) ? to_text(value, name) : "";
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    raise_invalid("{} is {}; valid values: {}", name, describe(value), fmt::join(choices, ", "));
  }
  return static_cast<int>(found - choices.begin());
}

double to_timeout(nb::handle value) {
  if (value.is_none()) return 0;
  const double seconds = to_double(value, "timeout");
  if (!(seconds > 0)) refuse(value, "timeout", "above 0 seconds, or math.inf for none");
  return std::isinf(seconds) ? RF_NO_TIMEOUT : seconds;
}

}  // namespace rf::python
