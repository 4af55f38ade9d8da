// Plays either side of the TCP handshake against the real other one. That side believes a packet
// only if it was signed with the key for this very connection, and reads nothing beyond it.
#include <poll.h>
#include <sys/un.h>

#include "bootstrap/dial.hpp"
#include "bootstrap/doorman.hpp"
#include "fuzz/fuzzer.hpp"

namespace rf::fuzz {
namespace {

using bootstrap::Answer;
using bootstrap::Dial;
using bootstrap::Digest;
using bootstrap::Greeting;
using bootstrap::JobKey;
using bootstrap::Reply;
using bootstrap::Request;
using bootstrap::Signed;

constexpr std::chrono::milliseconds kPatience(30000);
constexpr size_t kMostExtraBytes = 64;

// The rest of the input is what goes on the wire.
struct Script {
  static constexpr uint8_t kAsListener = 1;
  static constexpr uint8_t kSigned = 2;
  static constexpr uint8_t kTampered = 4;

  uint8_t flags;
  uint8_t piece_bytes;
  uint16_t tampered_bit;
};

JobKey key_for(const bootstrap::Ticket& ticket) { return JobKey(ticket); }

void await_readable(const os::Descriptor& socket) {
  pollfd entry{socket.get(), POLLIN, 0};
  while (poll(&entry, 1, kPatience.count()) < 0) require(errno == EINTR);
  require(entry.revents != 0);
}

// Less if the connection ends first.
Bytes receive(const os::Descriptor& socket, size_t count) {
  Bytes bytes(count);
  size_t done = 0;
  while (done < count) {
    await_readable(socket);
    const os::Transferred result = os::read_tcp(socket, std::span(bytes).subspan(done));
    if (result.has_ended) break;
    done += result.bytes;
  }
  bytes.resize(done);
  return bytes;
}

template <WireValue Packet>
Packet receive(const os::Descriptor& socket) {
  const Bytes bytes = receive(socket, sizeof(Packet));
  require(bytes.size() == sizeof(Packet));
  return WireReader(bytes).get<Packet>();
}

// The other side may hang up at any time.
void send_in_pieces(const os::Descriptor& socket, Input bytes, const Script& script) {
  while (!bytes.empty()) (void)os::write_tcp(socket, take_bytes(bytes, 1 + script.piece_bytes));
}

// A packet from the input, signed and then tampered with as the script says; and what follows it.
template <typename Body>
struct Forgery {
  Forgery(Input input, const Script& script, const Digest& challenge,
          JobKey (*find_key)(const Body&))
      : is_whole(input.size() >= sizeof packet), wire(input.begin(), input.end()) {
    if (!is_whole) return;
    packet = take<Signed<Body>>(input);
    if ((script.flags & Script::kSigned) != 0) packet.sign(find_key(packet.body), challenge);
    is_genuine = (script.flags & (Script::kSigned | Script::kTampered)) == Script::kSigned;
    extra = take_bytes(input, kMostExtraBytes);
    wire = bytes_of(packet) + extra;
    if ((script.flags & Script::kTampered) != 0) {
      wire[script.tampered_bit / 8 % sizeof packet] ^= std::byte{1} << script.tampered_bit % 8;
    }
  }

  bool is_whole;
  bool is_genuine = false;
  Signed<Body> packet{};
  Input extra;
  Bytes wire;
};

// Never destroyed, since libFuzzer exits from anywhere.
const os::Service& service() {
  static const os::Service kService{new os::Reactor(),
                                    [](const std::exception&) { require(false); }};
  return kService;
}

// A doorman takes any stream socket, and a local one leaves no closed connections in the kernel.
struct Door {
  Door() {
    os::Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
    require(bind(listener.get(), name(), sizeof(sa_family_t)) == 0 &&
            listen(listener.get(), 1) == 0 && getsockname(listener.get(), name(), &length) == 0);
    const auto lock = service().reactor->lock();
    doorman.emplace(service(), std::move(listener),
                    bootstrap::Doorman::Rules{
                        key_for, [](const Request& request) { return Reply(request.to & 3); },
                        [this](const Request& request, os::Descriptor socket) {
                          admitted = request;
                          guest = std::move(socket);
                        }});
  }

  sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX, {}};
  socklen_t length = sizeof address;
  std::optional<bootstrap::Doorman> doorman;
  Request admitted;
  os::Descriptor guest;
};

void play_caller(Input input, const Script& script) {
  static Door& door = *new Door();
  const os::Descriptor caller(socket(AF_UNIX, SOCK_STREAM, 0));
  require(connect(caller.get(), door.name(), door.length) == 0);
  const auto greeting = receive<Greeting>(caller);
  require(greeting.magic == Greeting::kMagic);
  const Forgery<Request> request(input, script, greeting.challenge,
                                 [](const Request& body) { return key_for(body.ticket); });
  send_in_pieces(caller, request.wire, script);
  os::finish_writing(caller);
  const Bytes reply = receive(caller, sizeof(Signed<Answer>));

  const auto lock = service().reactor->lock();
  const os::Descriptor guest = std::move(door.guest);
  const Request& body = request.packet.body;
  require(static_cast<bool>(guest) ==
          (request.is_genuine && Reply(body.to & 3) == Reply::kAdmitted));
  if (!request.is_genuine) {
    return require(reply == Bytes(request.is_whole ? sizeof(Signed<Answer>) : 0));
  }
  const auto answer = WireReader(reply).get<Signed<Answer>>();
  require(answer.is_genuine(key_for(body.ticket), request.packet.challenge));
  require(answer.body.reply == Reply(body.to & 3));
  if (!guest) return;
  require(bytes_of(door.admitted) == bytes_of(body));
  require(std::ranges::equal(receive(guest, kMostExtraBytes + 1), request.extra));
}

// So that the connection does not linger in the kernel.
void reset(os::Descriptor socket) {
  const linger at_once{1, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

class Attempt {
 public:
  static constexpr Request kRequest{.communicator = 7, .from = 1, .to = 2};

  explicit Attempt(const os::Address& address) {
    const auto lock = service().reactor->lock();
    dial_.emplace(service(), Dial::Target{address, key_for({}), kRequest, kPatience},
                  [this](Dial::Outcome outcome) {
                    outcome_ = std::move(outcome);
                    has_ended_ = true;
                    changed_.announce();
                  });
  }

  Dial::Outcome await_outcome() {
    require(changed_.await([&] { return has_ended_.load(); }, kPatience));
    const auto lock = service().reactor->lock();
    dial_.reset();
    return std::move(outcome_);
  }

 private:
  std::optional<Dial> dial_;
  Dial::Outcome outcome_{};
  std::atomic<bool> has_ended_ = false;
  os::Event changed_;
};

void play_listener(Input input, const Script& script) {
  static const os::Descriptor kListener = os::listen_tcp(os::Address::loopback()).socket;
  Attempt attempt(os::local_address(kListener));
  await_readable(kListener);
  os::Descriptor socket = os::accept_tcp(kListener);
  Input greeting_bytes = take_bytes(input, sizeof(Greeting));
  send_in_pieces(socket, greeting_bytes, script);
  if (greeting_bytes.size() < sizeof(Greeting)) {
    reset(std::move(socket));
    return require(attempt.await_outcome().result == Dial::Result::kDropped);
  }
  const auto greeting = take<Greeting>(greeting_bytes);
  if (greeting.magic != Greeting::kMagic) {
    require(attempt.await_outcome().result == Dial::Result::kStranger);
    require(receive(socket, 1).empty());
    return reset(std::move(socket));
  }
  const auto request = receive<Signed<Request>>(socket);
  require(request.is_genuine(key_for({}), greeting.challenge));
  require(bytes_of(request.body) == bytes_of(Attempt::kRequest));

  const Forgery<Answer> answer(input, script, request.challenge,
                               [](const Answer&) { return key_for({}); });
  send_in_pieces(socket, answer.wire, script);
  if (!answer.is_whole) {
    reset(std::move(socket));
    return require(attempt.await_outcome().result == Dial::Result::kDropped);
  }
  const Dial::Outcome outcome = attempt.await_outcome();
  const Reply reply = answer.packet.body.reply;
  require(outcome.result ==
          (answer.is_genuine ? Dial::Result::kAnswered : Dial::Result::kStranger));
  require(outcome.is_admitted() == (answer.is_genuine && reply == Reply::kAdmitted));
  require(!answer.is_genuine || outcome.reply == reply);
  if (outcome.is_admitted()) {
    require(std::ranges::equal(receive(outcome.socket, answer.extra.size()), answer.extra));
  }
  reset(std::move(socket));
}

}  // namespace

std::vector<Bytes> make_seeds() {
  std::vector<Bytes> seeds;
  for (const int flags : {0, +Script::kSigned, Script::kSigned | Script::kTampered}) {
    Script script{static_cast<uint8_t>(flags), 50, 100};
    seeds.push_back(bytes_of(script, Signed<Request>{}, uint32_t{0xE0E1E2E3}));
    script.flags |= Script::kAsListener;
    seeds.push_back(bytes_of(script, Greeting(), Signed<Answer>{{Reply::kAdmitted}, {}, {}},
                             uint32_t{0xE0E1E2E3}));
  }
  return seeds;
}

void try_input(Input input) {
  const auto script = take<Script>(input);
  (script.flags & Script::kAsListener) != 0 ? play_listener(input, script)
                                            : play_caller(input, script);
}

}  // namespace rf::fuzz
