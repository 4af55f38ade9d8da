// The collectives. Each reads its arguments, and gives the function that makes the call.
#include <algorithm>

#include "bindings.hpp"
#include "blocks.hpp"

namespace rf::python {
namespace {

using Object = nb::handle;

rf_op read_op(Launch& launch, Object op, Object scale) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (rf_op each = RF_SUM; each < RF_USER; ++each) all.emplace_back(rf_op_name(each));
    return all;
  }();
  const rf_op chosen = RF_SUM + to_choice(op, "op", names);
  launch.call->input().array().check_known_type();
  if ((chosen == RF_PREMUL_SUM) == scale.is_none()) {
    raise_invalid("premul_sum needs a scale, and no other op takes one");
  }
  if (scale.is_none()) return chosen;
  launch.options.scale = &launch.scale;
  if (const nb::object integer = nb::steal(PyNumber_Index(scale.ptr())); integer.is_valid()) {
    launch.scale.integer = to_int64(integer, "scale");
    launch.options.scale_dtype = RF_I64;
  } else {
    PyErr_Clear();
    launch.scale.real = to_double(scale, "scale");
    launch.options.scale_dtype = RF_F64;
  }
  return chosen;
}

bool are_equal(const std::vector<size_t>& counts) {
  return std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end();
}

// For a result in the shape of x, which only some ranks may get.
void take_alike(Launch& launch, Object x, Object out, bool receives = true) {
  const Array& input = launch.take_input(x, receives ? out : nb::none());
  if (receives) launch.take_output(out, input, input.view().shape());
}

// all_reduce and the scans. Ranks below kFirstReceiver get nothing.
template <auto kFunction, int kFirstReceiver = 0>
nb::object fold(Communicator& self, Object x, Object op, Object out, Object scale, Object timeout,
                Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    take_alike(launch, x, out, self.rank() >= kFirstReceiver);
    return [&launch, chosen = read_op(launch, op, scale)](rf_comm* comm) {
      const Side& send = launch.call->input();
      return kFunction(comm, send.data(), launch.call->recv.data(), send.count(), send.dtype(),
                       chosen, &launch.options);
    };
  });
}

nb::object reduce(Communicator& self, Object x, Object op, Object root, Object out, Object scale,
                  Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    const int target = to_int(root, "root");
    take_alike(launch, x, out, self.rank() == target);
    return [&launch, target, chosen = read_op(launch, op, scale)](rf_comm* comm) {
      const Side& send = launch.call->input();
      return rf_reduce(comm, send.data(), launch.call->recv.data(), send.count(), send.dtype(),
                       chosen, target, &launch.options);
    };
  });
}

nb::object reduce_scatter(Communicator& self, Object x, Object op, Object out, Object counts,
                          Object scale, Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    take_split(launch, x, out, counts, Side::Layout::kEndToEnd);
    // All ranks have the same counts, and so choose alike.
    launch.is_uneven = !are_equal(launch.call->send.counts());
    return [&launch, chosen = read_op(launch, op, scale)](rf_comm* comm) {
      const Side& send = launch.call->send;
      const Side& recv = launch.call->recv;
      if (!launch.is_uneven) {
        return rf_reduce_scatter(comm, send.data(), recv.data(), recv.count(), send.dtype(), chosen,
                                 &launch.options);
      }
      return rf_reduce_scatter_v(comm, send.data(), recv.data(), send.counts().data(), send.dtype(),
                                 chosen, &launch.options);
    };
  });
}

nb::object all_gather(Communicator& self, Object x, Object out, Object counts, Object timeout,
                      Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    const Array& input = launch.take_input(x);
    take_joined(launch, out, counts);
    // Blocks of one length can stay on their device.
    const std::vector<size_t>& blocks = launch.call->recv.counts();
    launch.is_uneven = !blocks.empty() && !(input.is_on_device() && are_equal(blocks) &&
                                            blocks[0] == launch.call->send.count());
    return [&launch](rf_comm* comm) {
      const Side& send = launch.call->send;
      const Side& recv = launch.call->recv;
      if (!launch.is_uneven) {
        return rf_all_gather(comm, send.data(), recv.data(), send.count(), send.dtype(),
                             &launch.options);
      }
      return rf_all_gather_v(comm, send.data(), send.count(), recv.data(), recv.counts().data(),
                             recv.offsets(), send.dtype(), &launch.options);
    };
  });
}

void take_uneven_exchange(Launch& launch, Object x, Object out, Object send_counts,
                          Object recv_counts) {
  Call& call = *launch.call;
  const int size = launch.comm.size();
  const auto divide = [&](Side& side, Object counts, const char* name) {
    (counts.is_none() ? Rows(side.array(), size) : Rows(counts, name, size)).divide(side);
  };
  if (is_list(x)) {
    take_input_list(launch, x, send_counts, Side::Layout::kAnywhere);
  } else {
    launch.take_input(x);
    divide(call.send, send_counts, "send_counts");
  }
  if (is_list(out)) {
    take_output_list(launch, out, recv_counts);
    return;
  }
  const Array& like = call.send.array();
  if (!out.is_none()) {
    launch.take_output(out);
    call.recv.array().check_same_type(like);
  } else if (!recv_counts.is_none()) {
    launch.take_output(out, like, with_rows(like, Rows(recv_counts, "recv_counts", size).total()));
  } else {
    raise_invalid("with blocks of their own lengths, all_to_all needs out or recv_counts");
  }
  divide(call.recv, recv_counts, "recv_counts");
}

nb::object all_to_all(Communicator& self, Object x, Object out, Object send_counts,
                      Object recv_counts, Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    if (is_list(x) || is_list(out) || !send_counts.is_none() || !recv_counts.is_none()) {
      take_uneven_exchange(launch, x, out, send_counts, recv_counts);
      launch.is_uneven = true;
    } else {
      take_alike(launch, x, out);
      (void)Rows(launch.call->input().array(), self.size());
    }
    return [&launch](rf_comm* comm) {
      const Side& send = launch.call->input();
      const Side& recv = launch.call->recv;
      if (recv.counts().empty()) {
        return rf_all_to_all(comm, send.data(), recv.data(), send.count() / launch.comm.size(),
                             send.dtype(), &launch.options);
      }
      return rf_all_to_all_v(comm, send.data(), send.counts().data(), send.offsets(), recv.data(),
                             recv.counts().data(), recv.offsets(), send.dtype(), &launch.options);
    };
  });
}

nb::object broadcast(Communicator& self, Object x, Object root, Object out, Object timeout,
                     Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    take_alike(launch, x, out);
    return [&launch, source = to_int(root, "root")](rf_comm* comm) {
      const Side& recv = launch.call->recv;
      return rf_broadcast(comm, launch.call->input().data(), recv.data(), recv.count(),
                          recv.dtype(), source, &launch.options);
    };
  });
}

nb::object gather(Communicator& self, Object x, Object root, Object out, Object counts,
                  Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    const int target = to_int(root, "root");
    launch.take_input(x);
    if (self.rank() == target) take_joined(launch, out, counts);
    launch.is_uneven = is_list(out) || !counts.is_none();
    return [&launch, target](rf_comm* comm) {
      const Side& send = launch.call->send;
      const Side& recv = launch.call->recv;
      if (!launch.is_uneven) {
        return rf_gather(comm, send.data(), recv.data(), send.count(), send.dtype(), target,
                         &launch.options);
      }
      return rf_gather_v(comm, send.data(), send.count(), recv.data(), recv.counts().data(),
                         recv.offsets(), send.dtype(), target, &launch.options);
    };
  });
}

nb::object scatter(Communicator& self, Object x, Object root, Object out, Object counts,
                   Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    const int source = to_int(root, "root");
    const bool has_template = !x.is_none() && !(is_list(x) && nb::len(x) == 0);
    if (self.rank() == source || (out.is_none() && has_template)) {
      take_split(launch, x, out, counts, Side::Layout::kAnywhere);
    } else if (!out.is_none()) {
      launch.take_output(out);
    } else {
      raise_invalid("a rank other than the root needs x or out, for the shape and the type");
    }
    launch.is_uneven = is_list(x) || !counts.is_none();
    return [&launch, source](rf_comm* comm) {
      const Side& send = launch.call->send;
      const Side& recv = launch.call->recv;
      if (!launch.is_uneven) {
        return rf_scatter(comm, send.data(), recv.data(), recv.count(), recv.dtype(), source,
                          &launch.options);
      }
      return rf_scatter_v(comm, send.data(), send.counts().data(), send.offsets(), recv.data(),
                          recv.count(), recv.dtype(), source, &launch.options);
    };
  });
}

nb::object permute(Communicator& self, Object x, Object pairs, Object out, Object timeout,
                   Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [&](Launch& launch) {
    take_alike(launch, x, out);
    launch.is_uneven = true;
    std::vector<rf_rank_pair> moves;
    for (const nb::object& item : to_items(pairs, "pairs")) {
      const auto [source, target] = to_pair(item, "an entry of pairs");
      moves.push_back({source, target});
    }
    return [&launch, moves = std::move(moves)](rf_comm* comm) {
      const Side& recv = launch.call->recv;
      return rf_permute(comm, launch.call->input().data(), recv.data(), recv.count(), recv.dtype(),
                        moves.data(), moves.size(), &launch.options);
    };
  });
}

nb::object barrier(Communicator& self, Object timeout, Object async_op) {
  return Launch(self).run_collective({timeout, async_op}, [](Launch& launch) {
    return [&launch](rf_comm* comm) { return rf_barrier(comm, &launch.options); };
  });
}

}  // namespace

void bind_collectives(nb::class_<Communicator>& type) {
  const auto optional = [](const char* name) { return any(name) = nb::none(); };
  const auto x = any("x");
  const auto op = any("op") = "sum";
  const auto root = any("root") = 0;
  const auto out = optional("out");
  const auto scale = optional("scale");
  const auto counts = optional("counts");
  const nb::kw_only keywords;

  def_call(type, "all_reduce", "The reduction of every rank's x.", &fold<rf_all_reduce>, x, op, out,
           keywords, scale);
  def_call(type, "reduce", "The reduction of every rank's x at the root, and None elsewhere.",
           &reduce, x, op, root, out, keywords, scale);
  def_call(type, "reduce_scatter", "This rank's rows of the reduction of every rank's x.",
           &reduce_scatter, x, op, out, keywords, counts, scale);
  def_call(type, "all_gather", "Every rank's x, end to end along axis 0.", &all_gather, x, out,
           keywords, counts);
  def_call(type, "all_to_all", "This rank's rows of every rank's x, end to end.", &all_to_all, x,
           out, keywords, optional("send_counts"), optional("recv_counts"));
  def_call(type, "broadcast", "The root's x.", &broadcast, x, root, out, keywords);
  def_call(type, "gather", "Every rank's x end to end at the root, and None elsewhere.", &gather, x,
           root, out, keywords, counts);
  def_call(type, "scatter", "This rank's rows of the root's x.", &scatter, x, root, out, keywords,
           counts);
  def_call(type, "scan", "The reduction over ranks 0 to this one.", &fold<rf_scan>, x, op, out,
           keywords, scale);
  def_call(type, "exclusive_scan", "The reduction over the lower ranks, and None at rank 0.",
           &fold<rf_exclusive_scan, 1>, x, op, out, keywords, scale);
  def_call(type, "permute", "The x of this rank's source among (source, target) pairs, or zeros.",
           &permute, x, any("pairs"), out, keywords);
  def_call(type, "barrier", "Waits until every rank has called it.", &barrier, keywords);
  type.def("refuse", &Communicator::refuse,
           "Takes the place of a collective that this rank cannot make.");
}

}  // namespace rf::python
