// StableHLO programs. rankfold.hlo is the public face of these.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array.hpp"
#include "bindings.hpp"
#include "report.hpp"

namespace rf::python {
namespace {

using Count = std::optional<int>;

// Runs work within enter, which lets go of the GIL, and then raises what it threw.
template <typename Enter, typename Work>
void raise_failure_of(const Enter& enter, const Work& work) {
  std::exception_ptr failure;
  enter([&](auto... /*comm*/) {
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    return RF_OK;
  });
  check(RF_OK);
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const hlo::Failure& error) {
    const std::vector<int>& ranks = error.ranks();
    raise_described({static_cast<rf_status>(error.status()),
                     static_cast<int32_t>(ranks.size()),
                     error.call(),
                     ranks.data(),
                     error.what(),
                     {}});
  }
}

template <typename Work>
void run_without_gil(const Work& work) {
  raise_failure_of([](const auto& guarded) { without_gil(guarded); }, work);
}

std::string numpy_name(const Array& array) {
  const rf_dtype dtype = array.view().dtype;
  for (int element = 0; dtype != 0 && element <= static_cast<int>(hlo::kLastElement); ++element) {
    const hlo::ElementInfo& known = info(static_cast<hlo::Element>(element));
    if (known.dtype == dtype) return std::string(known.numpy_name);
  }
  return array.type_name();
}

// It borrows the array's memory, unless that is not aligned.
hlo::Tensor to_tensor(const View& view, hlo::Element element) {
  hlo::Tensor tensor{{element, {view.shape().begin(), view.shape().end()}}, {}, view.data, nullptr};
  const int64_t width = tensor.width();
  bool is_aligned = reinterpret_cast<uintptr_t>(view.data) % bytes_of(part_of(element)) == 0;
  for (int dim = 0; dim < view.ndim; ++dim) {
    is_aligned &= view.byte_strides[dim] % width == 0;
    tensor.strides.push_back(view.byte_strides[dim] / width);
  }
  if (is_aligned && view.count() != 0) return tensor;
  tensor = hlo::Tensor::allocate(tensor.type);
  copy_elements(view, view.dense_at(tensor.data));
  return tensor;
}

// Gives the arrays, which the tensors borrow.
std::vector<Array> read_inputs(const hlo::Program& program, const nb::tuple& given,
                               hlo::Tensors& tensors) {
  std::vector<Array> arrays;
  const auto with_gil_held = [](const auto& guarded) { guarded(); };
  raise_failure_of(with_gil_held, [&] {
    program.check_input_count(given.size());
    for (size_t index = 0; index < given.size(); ++index) {
      const Array& array = arrays.emplace_back(Array::input(given[index], "an input"));
      array.check_on_host();
      const auto shape = array.view().shape();
      program.check_input(index, fmt::format("input {}", index), numpy_name(array),
                          {shape.begin(), shape.end()});
      tensors.push_back(to_tensor(array.view(), program.arguments()[index].element));
    }
  });
  return arrays;
}

nb::list describe_types(const hlo::Types& types) {
  nb::list all;
  for (const hlo::Type& type : types) {
    all.append(nb::make_tuple(std::string(info(type.element).numpy_name), type.shape));
  }
  return all;
}

class HloRunner {
 public:
  HloRunner(const hlo::Program& program, Communicator* comm) : program_(program), comm_(comm) {
    const auto poll = [] {
      if (run_signal_handlers() != 0) throw hlo::Failure(hlo::Status::kAborted, "interrupted");
    };
    rf_comm* const world = comm != nullptr ? comm->handle() : nullptr;
    in_turn([&] { runner_ = std::make_unique<hlo::Runner>(program, world, poll); });
  }
  HloRunner(const HloRunner&) = delete;
  HloRunner& operator=(const HloRunner&) = delete;
  ~HloRunner() {
    // Its communicators belong to the parent process.
    if (forks_ != fork_count()) std::ignore = runner_.release();
  }

  // Each result is flat bytes.
  nb::list run(const nb::tuple& given) {
    hlo::Tensors tensors;
    const std::vector<Array> arrays = read_inputs(program_, given, tensors);
    use([&] { tensors = runner_->run(std::move(tensors)); });
    nb::list results;
    for (const hlo::Tensor& tensor : tensors) {
      using Keeper = std::shared_ptr<hlo::Storage>;
      const nb::capsule owner(new Keeper(tensor.storage),
                              [](void* keeper) noexcept { delete static_cast<Keeper*>(keeper); });
      const auto bytes = static_cast<size_t>(tensor.type.bytes());
      results.append(nb::ndarray<nb::numpy, uint8_t>(tensor.data, {bytes}, owner));
    }
    return results;
  }

  void finish() {
    use([&] { runner_->finish(); });
  }

 private:
  template <typename Work>
  void in_turn(const Work& work) {
    if (comm_ == nullptr) return run_without_gil(work);
    raise_failure_of([&](const auto& guarded) { (void)comm_->in_turn(guarded); }, work);
  }

  template <typename Work>
  void use(const Work& work) {
    if (forks_ != fork_count()) raise_invalid("this runner belongs to the parent process");
    if (std::exchange(is_in_use_, true)) raise_invalid("this runner is in use by another call");
    const std::unique_ptr<bool, void (*)(bool*)> guard(&is_in_use_, [](bool* in) { *in = false; });
    in_turn(work);
  }

  const hlo::Program& program_;
  Communicator* comm_;
  std::unique_ptr<hlo::Runner> runner_;
  unsigned forks_ = fork_count();
  bool is_in_use_ = false;
};

}  // namespace

void bind_hlo(nb::module_& module) {
  module.def(
      "_hlo_lower",
      [](const nb::bytes& text, const std::string& name, Count replicas, Count partitions,
         const std::string& function) {
        std::string report;
        run_without_gil([&] {
          report = report_lowering(name, {text.c_str(), text.size()},
                                   {{replicas, partitions}, function}, hlo::Format::kJson);
        });
        return report;
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());

  const auto make = [](hlo::Program* self, const nb::bytes& text, const std::string& name,
                       Count replicas, Count partitions, const std::string& function) {
    run_without_gil([&] {
      new (self) hlo::Program(hlo::only_section(name, {text.c_str(), text.size()}),
                              {{replicas, partitions}, function});
    });
  };
  nb::class_<hlo::Program>(module, "_HloProgram")
      .def("__init__", make, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def_prop_ro("ranks", &hlo::Program::ranks)
      .def_prop_ro("notes", &hlo::Program::notes)
      .def_prop_ro("arguments",
                   [](const hlo::Program& self) { return describe_types(self.arguments()); })
      .def_prop_ro("results",
                   [](const hlo::Program& self) { return describe_types(self.results()); })
      .def("check", [](const hlo::Program& self, const nb::tuple& given) {
        hlo::Tensors unused;
        (void)read_inputs(self, given, unused);
      });

  nb::class_<HloRunner>(module, "_HloRunner")
      .def(nb::init<const hlo::Program&, Communicator*>(), nb::arg(), nb::arg().none(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("run", &HloRunner::run)
      .def("finish", &HloRunner::finish);
}

}  // namespace rf::python
