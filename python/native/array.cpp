#include "array.hpp"

#include <sys/mman.h>

#include "arguments.hpp"
#include "dlpack.hpp"

namespace rf::python {
namespace {

// These are never released, since the interpreter may be gone by then.
struct Known {
  nb::handle helpers;
  nb::handle ndarray;
  nb::handle numpy_empty;
  nb::handle dtype_codes;
  nb::handle dtype;
  nb::handle is_conj;
  nb::handle is_neg;
  nb::handle new_empty;
  // Set once a tensor has come by whose type has the quick form of DLPack.
  nb::handle tensor;
  const dlpack::ExchangeApi* exchange = nullptr;
} known;

bool is_instance(nb::handle object, nb::handle type) {
  return type.is_valid() &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

void learn_tensor_type() {
  if (known.tensor.is_valid()) return;
  nb::object type = known.helpers.attr("tensor_type")();
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return;
  const auto* api = static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  if (api->major_version != dlpack::kMajorVersion || api->describe == nullptr) return;
  known.exchange = api;
  known.tensor = type.release();
}

nb::object to_tuple(std::span<const int64_t> sizes) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(sizes)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t dim = 0; dim < std::ssize(sizes); ++dim) {
    PyTuple_SetItem(tuple.ptr(), dim, nb::int_(sizes[dim]).release().ptr());
  }
  return tuple;
}

// A large new tensor is fresh pages, which take longer to fault in one by one than to fill.
Array with_huge_pages(Array fresh) {
  constexpr size_t kHugePageBytes = size_t{2} << 20U;
  const View& view = fresh.view();
  if (view.bytes() >= 2 * kHugePageBytes) {
    const size_t head = -reinterpret_cast<uintptr_t>(view.data) % kHugePageBytes;
    madvise(view.data + head, (view.bytes() - head) / kHugePageBytes * kHugePageBytes,
            MADV_HUGEPAGE);
  }
  return fresh;
}

}  // namespace

void set_up_arrays() {
  const nb::object numpy = nb::module_::import_("numpy");
  const auto keep = [](nb::object object) { return object.release(); };
  known.helpers = keep(nb::module_::import_("rankfold._arrays"));
  known.ndarray = keep(numpy.attr("ndarray"));
  known.numpy_empty = keep(numpy.attr("empty"));
  known.dtype_codes = keep(known.helpers.attr("DTYPE_CODES"));
  known.dtype = PyUnicode_InternFromString("dtype");
  known.is_conj = PyUnicode_InternFromString("is_conj");
  known.is_neg = PyUnicode_InternFromString("is_neg");
  known.new_empty = PyUnicode_InternFromString("new_empty");
}

void Array::BufferReleaser::operator()(Py_buffer* buffer) const {
  PyBuffer_Release(buffer);
  delete buffer;
}

Array::Array(nb::handle object, const char* name, const Array* like)
    : name_(name), object_(nb::borrow(object)) {
  if (try_open(object)) return;
  if (!known.tensor.is_valid()) {
    learn_tensor_type();
    if (try_open(object)) return;
  }
  const nb::object adapted = known.helpers.attr("adapt")(
      object, name, like == nullptr ? 0 : like->view_.dtype,
      like != nullptr && like->is_on_device() ? like->device_array() : nb::none());
  source_ = adapted[0];
  if (!adapted[2].is_none()) device_array_ = adapted[2];
  is_instance(source_, known.ndarray) ? open_numpy(source_) : open_capsule(source_);
  is_read_only_ |= !nb::cast<bool>(adapted[1]);
}

Array Array::input(nb::handle object, const char* name, const Array* like) {
  return {object, name, like};
}

Array Array::indices(nb::handle object, const Array& like) {
  if (like.is_on_device() && (is_list(object) || PyLong_Check(object.ptr()) != 0)) {
    return {like.device_array_.attr("convert_indices")(object), "indices", nullptr};
  }
  Array array(object, "indices", nullptr);
  const rf_dtype dtype = array.view_.dtype;
  const bool is_narrow = dtype >= RF_I8 && dtype <= RF_U16;
  if (array.is_on_device()) {
    if (!is_narrow) return array;
    const nb::handle own = array.device_array_;
    return {own.attr("convert")(own.attr("value"), "int32"), "indices", nullptr};
  }
  const bool is_other_integer = is_narrow || dtype == RF_U64;
  // NumPy takes an empty list for floats.
  if (!is_other_integer && !(is_list(object) && array.view_.count() == 0)) return array;
  return {known.helpers.attr("widen_indices")(object), "indices", nullptr};
}

Array Array::output(nb::handle object, const char* name) {
  Array array(object, name, nullptr);
  if (array.is_read_only_) {
    raise_invalid("{} is a read-only {}, but the call writes it", name,
                  nb::inst_name(object).c_str());
  }
  if (array.view_.repeats_elements()) {
    raise_invalid("{} has a stride of 0, so its elements cannot all be written", name);
  }
  return array;
}

bool Array::try_open(nb::handle source) {
  if (!is_instance(source, known.ndarray)) {
    return is_instance(source, known.tensor) && try_open_tensor(source);
  }
  open_numpy(source);
  return true;
}

void Array::open_numpy(nb::handle source) {
  numpy_dtype_ = source.attr(known.dtype);
  view_.dtype = nb::cast<rf_dtype>(known.dtype_codes[numpy_dtype_]);
  if (view_.dtype < 0) {
    raise_invalid("{} has the type {}, which holds Python objects or is in the wrong byte order",
                  name_, nb::str(numpy_dtype_).c_str());
  }
  // Without a format, which NumPy is slow to make, and cannot make for bf16.
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(source.ptr(), buffer.get(), PyBUF_STRIDES) != 0) throw nb::python_error();
  buffer_.reset(buffer.release());
  set_ndim(buffer_->ndim);
  view_.data = static_cast<std::byte*>(buffer_->buf);
  view_.element_bytes = buffer_->itemsize;
  std::copy_n(buffer_->shape, view_.ndim, view_.sizes.begin());
  std::copy_n(buffer_->strides, view_.ndim, view_.byte_strides.begin());
  is_read_only_ = buffer_->readonly != 0;
}

bool Array::try_open_tensor(nb::handle source) {
  dlpack::Tensor tensor;
  if (known.exchange->describe(source.ptr(), &tensor) != 0) {
    PyErr_Clear();  // The slow way says more.
    return false;
  }
  if (!dlpack::is_host_memory(tensor.device)) return false;
  read_dlpack(&tensor);
  // Such a tensor's memory does not hold its values.
  const bool is_complex = view_.dtype == RF_COMPLEX64 || view_.dtype == RF_COMPLEX128;
  const auto says = [&](nb::handle method) { return source.attr(method)().ptr() == Py_True; };
  return !says(known.is_neg) && !((is_complex || view_.dtype == 0) && says(known.is_conj));
}

// The capsule is not consumed, so it goes on keeping the memory.
void Array::open_capsule(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    read_dlpack(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    return;
  }
  const auto* versioned = static_cast<dlpack::VersionedTensor*>(
      PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  if (versioned == nullptr || versioned->major_version != dlpack::kMajorVersion) {
    PyErr_Clear();
    raise_invalid("{}.__dlpack__() gave no capsule of DLPack 0 or 1", name_);
  }
  read_dlpack(&versioned->tensor);
  is_read_only_ = (versioned->flags & dlpack::kReadOnlyFlag) != 0;
}

void Array::read_dlpack(const void* description) {
  const auto& tensor = *static_cast<const dlpack::Tensor*>(description);
  if (device_array_.is_valid() && dlpack::is_cuda_memory(tensor.device)) {
    device_index_ = tensor.device.device_id;
  } else if (!dlpack::is_host_memory(tensor.device)) {
    raise_invalid("{} is not in host memory, but on a device of DLPack type {}", name_,
                  tensor.device.device_type);
  }
  const size_t bits = size_t{tensor.dtype.bits} * tensor.dtype.lanes;
  if (bits % 8 != 0) raise_invalid("{} has elements of {} bits, not whole bytes", name_, bits);
  set_ndim(tensor.ndim);
  view_.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  view_.dtype = dlpack::to_dtype(tensor.dtype);
  view_.element_bytes = bits / 8;
  std::copy_n(tensor.shape, view_.ndim, view_.sizes.begin());
  if (tensor.strides == nullptr) view_ = view_.dense_at(view_.data);
  for (int dim = 0; dim < view_.ndim && tensor.strides != nullptr; ++dim) {
    view_.byte_strides[dim] = tensor.strides[dim] * static_cast<int64_t>(view_.element_bytes);
  }
  if (tensor.data == nullptr && view_.count() != 0) {
    raise_invalid("{} is a {} without memory of its own", name_, nb::inst_name(object_).c_str());
  }
}

void Array::set_ndim(int ndim) {
  if (ndim > kMostDims)
    raise_invalid("{} has {} dimensions; the most is {}", name_, ndim, kMostDims);
  view_.ndim = ndim;
}

Array Array::make_result(std::span<const int64_t> shape, rf_dtype dtype) const {
  const nb::object sizes = to_tuple(shape);
  if (is_on_device()) {
    // Not as an output, since even a new array of JAX's counts as read-only.
    return input(known.helpers.attr("empty_on_device")(device_array_, sizes, dtype), "the result");
  }
  if (!source_.is_valid() && dtype == 0) {
    // NumPy asks for huge pages by itself.
    if (numpy_dtype_.is_valid())
      return output(known.numpy_empty(sizes, numpy_dtype_), "the result");
    return with_huge_pages(output(object_.attr(known.new_empty)(sizes), "the result"));
  }
  const nb::object own_type = numpy_dtype_.is_valid() ? numpy_dtype_ : nb::cast(view_.dtype);
  Array result =
      output(known.helpers.attr("empty")(object_, sizes, dtype == 0 ? own_type : nb::cast(dtype)),
             "the result");
  if (source_.is_valid()) result.recipient_ = object_;
  return result;
}

nb::object Array::deliver() const {
  return recipient_.is_valid() ? known.helpers.attr("as_kind_of")(recipient_, object_) : object_;
}

std::string Array::type_name() const {
  if (view_.dtype != 0) return rf_dtype_name(view_.dtype);
  return nb::str(nb::getattr(object_, known.dtype, nb::str("bytes"))).c_str();
}

std::string Array::whereabouts() const {
  return is_on_device() ? fmt::format("on CUDA device {}", device_index_) : "in host memory";
}

void Array::check_on_host() const {
  if (!is_on_device()) return;
  raise_invalid("{} is {}, but this call takes only host memory", name_, whereabouts());
}

void Array::check_known_type() const {
  if (view_.dtype != 0) return;
  raise_invalid("{} has the type {}, which only collectives that copy can take", name_,
                type_name());
}

void Array::check_same_type(const Array& other) const {
  if (view_.dtype == other.view_.dtype && view_.element_bytes == other.view_.element_bytes) return;
  raise_invalid("{} has the type {}, but {} has {}", name_, type_name(), other.name_,
                other.type_name());
}

}  // namespace rf::python
