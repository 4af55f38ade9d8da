// A Python object whose elements rankfold reads or writes in place. NumPy arrays and PyTorch
// tensors on the host take no Python code; rankfold._arrays deals with all else.
#pragma once

#include <memory>

#include "errors.hpp"
#include "view.hpp"

namespace rf::python {

void set_up_arrays();

class Array {
 public:
  // name is the argument's. Numbers and lists become arrays: of like's type and on its device, if
  // there is a like.
  [[nodiscard]] static Array input(nb::handle object, const char* name,
                                   const Array* like = nullptr);
  // Of a type that the indexed kernels take, if its own is an integer type.
  [[nodiscard]] static Array indices(nb::handle object, const Array& like);
  [[nodiscard]] static Array output(nb::handle object, const char* name);

  // A new array to hold a result for this one's owner. dtype 0 is this one's.
  [[nodiscard]] Array make_result(std::span<const int64_t> shape, rf_dtype dtype = 0) const;
  // What the caller gets once this has been filled: the object that it gave, or one of its kind.
  [[nodiscard]] nb::object deliver() const;

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] std::string type_name() const;

  // The host must not follow the view of such an array.
  [[nodiscard]] bool is_on_device() const { return device_index_ >= 0; }
  [[nodiscard]] int device_index() const { return device_index_; }
  // Its rankfold._devices.DeviceArray.
  [[nodiscard]] nb::handle device_array() const { return device_array_; }
  [[nodiscard]] std::string whereabouts() const;

  // Each raises an error that names the arrays.
  void check_known_type() const;
  void check_on_host() const;
  void check_same_type(const Array& other) const;

 private:
  struct BufferReleaser {
    void operator()(Py_buffer* buffer) const;
  };

  Array(nb::handle object, const char* name, const Array* like);

  [[nodiscard]] bool try_open(nb::handle source);
  void open_numpy(nb::handle source);
  [[nodiscard]] bool try_open_tensor(nb::handle source);
  void open_capsule(nb::handle capsule);
  void read_dlpack(const void* description);
  void set_ndim(int ndim);

  View view_;
  const char* name_;
  bool is_read_only_ = false;
  int device_index_ = -1;
  nb::object device_array_;
  nb::object object_;
  nb::object source_;       // Keeps the memory, where object_ had to be adapted.
  nb::object numpy_dtype_;  // If the memory is a NumPy array's.
  std::unique_ptr<Py_buffer, BufferReleaser> buffer_;
  nb::object recipient_;  // For a result: an adapted object, whose kind it is to be given.
};

}  // namespace rf::python
