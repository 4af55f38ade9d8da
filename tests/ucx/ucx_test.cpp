// UCX streams, over UCX's TCP transport on loopback. tests/api runs the library on top of them.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/tcp.h>
#include <malloc.h>
#include <netinet/in.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <thread>

#include "transport/ucx/channel.hpp"
#include "transport/ucx/loader.hpp"
#include "transport/ucx/sideband.hpp"
#include "transport/ucx/ucx_network.hpp"

namespace rf::transport::ucx {
namespace {

constexpr size_t kWindow = Channel::kWindowBytes;

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string make_text(size_t bytes) {
  std::string text;
  for (int number = 0; text.size() < bytes; ++number) text += std::to_string(number);
  return text.substr(0, bytes);
}

void await(const std::function<bool()>& condition) {
  const Clock::time_point end = Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (Clock::now() > end) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.status() == RF_ERROR_UNSUPPORTED) return error.what();
  }
  return "no refusal";
}

bool contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

std::vector<int> list_numbers(const char* folder) {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

std::pair<os::Descriptor, os::Descriptor> connect_sockets() {
  const os::Descriptor listener = os::listen_tcp(os::Address::loopback()).socket;
  os::Descriptor caller = os::begin_connecting(os::local_address(listener)).socket;
  os::Descriptor callee;
  await([&] { return static_cast<bool>(callee = os::accept_tcp(listener)); });
  return {std::move(caller), std::move(callee)};
}

class Rank {
 public:
  explicit Rank(const os::Address& address = os::Address::loopback())
      : network_(make_network(load_module(UCX_MODULE), address)) {}
  ~Rank() {
    const auto lock = reactor->lock();
    network_.reset();
  }
  [[nodiscard]] Network& network() const { return *network_; }

  std::shared_ptr<os::Reactor> reactor = os::Reactor::get();

 private:
  std::unique_ptr<Network> network_;
};

// One end of a stream.
class End {
 public:
  End(Rank& rank, os::Descriptor socket) : reactor_(*rank.reactor), socket_(socket.get()) {
    const auto lock = reactor_.lock();
    const os::Service service{&reactor_, [this](const std::exception& e) { fault_ = e.what(); }};
    stream_ = rank.network().open(service, std::move(socket), [this] {
      stream_->watch({});
      is_woken = true;
    });
  }
  ~End() {
    const auto lock = reactor_.lock();
    stream_.reset();
  }
  Stream* operator->() const { return stream_.get(); }

  os::Transferred offer(std::string_view text) {
    return stream_->write(std::array{iovec{const_cast<char*>(text.data()), text.size()}});
  }
  void write(std::string_view text) {
    while (!text.empty()) {
      const os::Transferred result = offer(text);
      ASSERT_FALSE(result.has_ended);
      text.remove_prefix(result.bytes);
      if (result.bytes == 0) sleep({.write = true});
    }
  }
  // Less only if the stream ends.
  std::string read(size_t bytes) {
    std::string text(bytes, '\0');
    for (size_t done = 0; done < bytes;) {
      const auto result = stream_->read(std::as_writable_bytes(std::span(text)).subspan(done));
      if (result.has_ended) return text.substr(0, done);
      done += result.bytes;
      if (result.bytes == 0) sleep({.read = true});
    }
    return text;
  }
  void watch(os::Interest interest) {
    const auto lock = reactor_.lock();
    is_woken = false;
    stream_->watch(interest);
  }
  [[nodiscard]] std::string fault() const {
    const auto lock = reactor_.lock();
    return fault_;
  }
  [[nodiscard]] uint64_t bytes_from_socket() const {
    tcp_info info{};
    socklen_t length = sizeof info;
    EXPECT_EQ(getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &info, &length), 0);
    return info.tcpi_bytes_received;
  }

  std::atomic<bool> is_woken = false;

 private:
  void sleep(os::Interest interest) {
    watch(interest);
    await([&] { return is_woken.load(); });
  }

  os::Reactor& reactor_;
  int socket_;
  std::unique_ptr<Stream> stream_;
  std::string fault_;
};

struct Pair {
  Pair(Rank& first, Rank& second) {
    auto [one, other] = connect_sockets();
    near = std::make_unique<End>(first, std::move(one));
    far = std::make_unique<End>(second, std::move(other));
  }
  void greet() const {
    near->write("ping");
    EXPECT_EQ(far->read(4), "ping");
    far->write("pong");
    EXPECT_EQ(near->read(4), "pong");
  }

  std::unique_ptr<End> near;
  std::unique_ptr<End> far;
};

// A peer whose every packet the test writes.
struct Puppet final : Receiver {
  explicit Puppet(os::Descriptor socket) : sideband(std::move(socket)) {
    await([&] { return (greeting = sideband.listen()).has_value(); });
  }
  void on_packet(const PacketHeader&, std::span<const std::byte>) noexcept override {}
  void on_route_failure() noexcept override {}

  void send(const Token& token, uint64_t position, std::string_view text) {
    worker->route_to(greeting->body).send({token, position, 0}, bytes_of(text), nullptr);
  }

  // Of two workers, the one with the lower address connects.
  std::vector<std::byte> take_higher_address() {
    std::vector<std::byte> address;
    await([&] {
      worker = load_module(UCX_MODULE).make_worker({"lo"}, *this);
      address.assign(worker->address().begin(), worker->address().end());
      return greeting->body < address;
    });
    return address;
  }

  Sideband sideband;
  std::optional<Remark> greeting;
  std::unique_ptr<Worker> worker = load_module(UCX_MODULE).make_worker({"lo"}, *this);
};

TEST(UcxChannel, JoinsPiecesThatComeTwiceOrOutOfOrder) {
  Channel channel;
  EXPECT_TRUE(channel.accept(6, bytes_of("gh")));
  EXPECT_TRUE(channel.accept(3, bytes_of("def")));
  EXPECT_FALSE(channel.has_data());
  EXPECT_TRUE(channel.accept(0, bytes_of("abcd")));
  EXPECT_TRUE(channel.accept(1, bytes_of("bc")));
  std::string text(10, '.');
  EXPECT_EQ(channel.read(std::as_writable_bytes(std::span(text))), 8U);
  EXPECT_EQ(text, "abcdefgh..");
}

TEST(UcxChannel, RefusesWhatLiesBeyondTheWindow) {
  Channel channel;
  EXPECT_TRUE(channel.accept(kWindow - 1, bytes_of("a")));
  EXPECT_FALSE(channel.accept(kWindow - 1, bytes_of("ab")));
  EXPECT_FALSE(channel.accept(UINT64_MAX, bytes_of("ab")));
  EXPECT_FALSE(channel.accept_credit(1));
}

TEST(UcxStream, StreamsOfOneWorkerServeDifferentThreads) {
  const std::string text = make_text(9 * kWindow + 1);
  Rank first;
  Rank second(os::Address{});  // Any.
  const std::array pairs = {Pair(first, second), Pair(second, first), Pair(first, second)};
  std::vector<std::jthread> threads;
  for (const Pair& pair : pairs) {
    threads.emplace_back([&] { pair.near->write(text); });
    threads.emplace_back([&] {
      EXPECT_TRUE(pair.far->read(text.size()) == text);
      EXPECT_LT(pair.far->bytes_from_socket(), 4 * kKiB) << "the data did not go through UCX";
    });
  }
}

TEST(UcxStream, AWriterWaitsForItsOwnReaderOnly) {
  Rank first;
  Rank second;
  const Pair full(first, second);
  const std::string text = make_text(2 * kWindow);
  EXPECT_EQ(full.near->offer(text).bytes, kWindow);
  Pair(first, second).greet();
  EXPECT_EQ(full.near->offer(text).bytes, 0U);
  full.near->watch({.write = true});
  EXPECT_TRUE(full.far->read(kWindow) == text.substr(0, kWindow));
  await([&] { return full.near->is_woken.load(); });
}

TEST(UcxStream, WhatWasWrittenOutlivesAWriterThatUcxNeverConnected) {
  auto [one, other] = connect_sockets();
  const std::string text = make_text(20 * kKiB);
  {
    Rank first;
    End writer(first, std::move(one));
    writer.write(text);
    EXPECT_FALSE(writer->is_acknowledged());
    writer->finish_writing();
    await([&] { return writer->is_acknowledged(); });
  }
  Rank second;
  End reader(second, std::move(other));
  EXPECT_TRUE(reader.read(kWindow) == text);
  EXPECT_EQ(reader.fault(), "");
}

TEST(UcxStream, EndsWhenThePeerGoesAndSparesTheOthers) {
  Rank first;
  Rank second;
  const Pair lasting(first, second);
  Pair brief(first, second);
  brief.greet();
  brief.far.reset();
  EXPECT_EQ(brief.near->read(1), "");
  EXPECT_TRUE(brief.near->offer("anybody?").has_ended);
  lasting.greet();
}

TEST(UcxStream, BelievesOnlyPacketsWithItsToken) {
  auto [one, other] = connect_sockets();
  Rank rank;
  End end(rank, std::move(one));
  Puppet puppet(std::move(other));
  const Token token = puppet.greeting->head.token;
  end.watch({.read = true});
  puppet.send(token, 1, "es");
  puppet.send({token[0], ~token[1]}, 0, "no!");
  puppet.send({~token[0], token[1]}, 0, "no!");
  puppet.send(token, 0, "y");
  std::string text(3, '\0');
  await([&] {
    puppet.worker->progress();
    return end->read(std::as_writable_bytes(std::span(text))).bytes != 0;
  });
  EXPECT_EQ(text, "yes");
}

TEST(UcxStream, EndsAtARemarkThatIsTooLong) {
  auto [one, other] = connect_sockets();
  Rank rank;
  End end(rank, std::move(one));
  EXPECT_EQ(os::write_tcp(other, bytes_of(std::string(100, '\x7F'))).bytes, 100U);
  EXPECT_EQ(end.read(1), "");
}

TEST(UcxStream, SaysSoIfOnlyUcxCannotReachThePeer) {
  auto [one, other] = connect_sockets();
  Rank rank;
  End end(rank, std::move(one));
  Puppet puppet(std::move(other));
  const std::vector<std::byte> address = puppet.take_higher_address();
  puppet.worker.reset();
  testing::internal::CaptureStdout();
  puppet.sideband.say({.kind = Remark::Kind::kGreeting}, address);
  await([&] { return !end.fault().empty(); });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_TRUE(contains(end.fault(), "UCX cannot reach")) << end.fault();
}

TEST(UcxStream, SleepsWhileAPeerDoesNotAnswer) {
  auto [one, other] = connect_sockets();
  Rank rank;
  End end(rank, std::move(one));
  Puppet puppet(std::move(other));
  puppet.sideband.say({.kind = Remark::Kind::kGreeting}, puppet.take_higher_address());
  end.watch({.read = true});
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 10) << "a thread spins";
}

TEST(UcxModule, IsMissedClearly) {
  const std::string refusal = refusal_of([] { (void)load_module("/no/librankfold_ucx.so"); });
  EXPECT_TRUE(contains(refusal, "there is no /no/librankfold_ucx.so; build")) << refusal;
}

TEST(UcxModule, ObeysTheUsersVariables) {
  setenv("UCX_NET_DEVICES", "nosuch0", 1);
  const std::string refusal = refusal_of([] { const Rank rank; });
  unsetenv("UCX_NET_DEVICES");
  EXPECT_TRUE(contains(refusal, "UCX cannot start on the interface lo: ")) << refusal;
}

TEST(UcxModule, LeavesTheProcessAsItWas) {
  const auto describe = [] {
    std::string state;
    for (int number = 1; number < SIGRTMIN; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      state += std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler)) + ' ';
    }
    for (char** entry = environ; *entry != nullptr; ++entry) state += *entry;
    // UCX hooks it by rewriting its first instructions.
    return state.append(static_cast<const char*>(dlsym(RTLD_NEXT, "munmap")), 16);
  };
  const std::string before = describe();
  Rank first;
  Rank second;
  Pair(first, second).greet();
  EXPECT_TRUE(describe() == before);

  int listeners = 0;
  for (const int number : list_numbers("/proc/self/fd")) {
    int is_listening = 0;
    socklen_t length = sizeof is_listening;
    getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &length);
    if (is_listening == 0) continue;
    ++listeners;
    EXPECT_TRUE(os::local_address(os::Descriptor(dup(number))).is_loopback());
  }
  EXPECT_EQ(listeners, 2);
}

TEST(UcxModule, RefusesAChildThatInheritedAWorker) {
  const Rank rank;
  const pid_t child = fork();
  if (child == 0) {
    const std::string refusal =
        refusal_of([] { (void)make_network(load_module(UCX_MODULE), os::Address::loopback()); });
    _exit(contains(refusal, "forked") ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(UcxModule, NeitherStreamsNorWorkersPileUp) {
  Rank lasting;
  const auto churn = [&] {
    Rank first;
    Rank second;
    for (int stream = 0; stream < 25; ++stream) Pair(first, second).greet();
  };
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  churn();
  const size_t descriptors = list_numbers("/proc/self/fd").size();
  const size_t bytes = heap_bytes();
  for (int round = 0; round < 40; ++round) churn();
  EXPECT_EQ(list_numbers("/proc/self/fd").size(), descriptors);
  EXPECT_LT(heap_bytes(), bytes + kWindow);
}

}  // namespace
}  // namespace rf::transport::ucx
