// Sends and receives.
#include "bindings.hpp"
#include "launch.hpp"

namespace rf::python {
namespace {

using Object = nb::handle;

nb::object send(Communicator& self, Object x, Object peer, Object tag, Object timeout,
                Object async_op) {
  return Launch(self).run_transfer({timeout, async_op}, [&](Launch& launch) {
    launch.take_input(x);
    launch.options.tag = to_int(tag, "tag");
    return [&launch, target = to_int(peer, "peer")](rf_comm* comm) {
      const Side& side = launch.call->send;
      return rf_send(comm, side.data(), side.count(), side.dtype(), target, &launch.options);
    };
  });
}

nb::object recv(Communicator& self, Object out, Object peer, Object tag, Object timeout,
                Object async_op) {
  return Launch(self).run_transfer({timeout, async_op}, [&](Launch& launch) {
    launch.take_output(out);
    launch.options.tag = to_int(tag, "tag");
    return [&launch, source = to_int(peer, "peer")](rf_comm* comm) {
      const Side& side = launch.call->recv;
      return rf_recv(comm, side.data(), side.count(), side.dtype(), source, &launch.options);
    };
  });
}

nb::object send_recv(Communicator& self, Object x, Object target, Object out, Object source,
                     Object tag, Object timeout, Object async_op) {
  return Launch(self).run_transfer({timeout, async_op}, [&](Launch& launch) {
    const Call& call = *launch.call;
    const int to = target.is_none() ? RF_NO_RANK : to_int(target, "target");
    const int from = source.is_none() ? RF_NO_RANK : to_int(source, "source");
    rf_dtype dtype = RF_BYTE;
    if (to != RF_NO_RANK) {
      launch.take_input(x);
      dtype = call.send.dtype();
    }
    if (from != RF_NO_RANK) {
      launch.take_output(out);
      dtype = call.recv.dtype();
      if (to != RF_NO_RANK) call.recv.array().check_same_type(call.send.array());
    }
    launch.call->out = nb::borrow(out);
    launch.options.tag = to_int(tag, "tag");
    return [&launch, &call, to, from, dtype](rf_comm* comm) {
      return rf_send_recv(comm, call.send.data(), call.send.count(), to, call.recv.data(),
                          call.recv.count(), from, dtype, &launch.options);
    };
  });
}

bool probe(Communicator& self, Object peer, Object tag) {
  int found = 0;
  check(self.in_turn([&found, source = to_int(peer, "peer"), wanted = to_int(tag, "tag")](
                         rf_comm* comm) { return rf_probe(comm, source, wanted, &found); }));
  return found != 0;
}

}  // namespace

void bind_transfers(nb::class_<Communicator>& type) {
  const auto tag = any("tag") = 0;
  const nb::kw_only keywords;
  def_call(type, "send", "Sends x to peer.", &send, any("x"), any("peer"), tag, keywords);
  def_call(type, "recv", "Fills out with the next message from peer that has this tag.", &recv,
           any("out"), any("peer"), tag, keywords);
  def_call(type, "send_recv", "A send and a receive that go on side by side.", &send_recv, any("x"),
           any("target"), any("out"), any("source"), tag, keywords);
  type.def("probe", &probe, any("peer"), tag,
           "Whether a send from peer with this tag is waiting for its receive.");
}

}  // namespace rf::python
