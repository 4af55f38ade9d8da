// However a stream is cut into pieces, the frames laid end to end again are that stream.
#include "bootstrap/frames.hpp"
#include "fuzz/fuzzer.hpp"

namespace rf::fuzz {

using bootstrap::kLongestFrame;

std::vector<Bytes> make_seeds() {
  WireWriter frames;
  frames.put_list(Bytes(5)).put_list(Bytes()).put_list(Bytes(300));
  return {bytes_of(uint8_t{0}) + frames.bytes(), bytes_of(uint8_t{200}) + frames.bytes(),
          bytes_of(uint8_t{2}, uint32_t{kLongestFrame}),
          bytes_of(uint8_t{2}, uint32_t{kLongestFrame + 1})};
}

void try_input(Input input) {
  const size_t piece_bytes = 1 + take<uint8_t>(input);
  bootstrap::FrameDecoder decoder;
  WireWriter frames;
  const auto decode_all = [&] {
    for (Input rest = input; !rest.empty();) {
      decoder.feed(take_bytes(rest, piece_bytes));
      while (const std::optional<Bytes> frame = decoder.next()) frames.put_list(*frame);
    }
    return true;
  };
  const bool is_refused = !unless_malformed(decode_all);
  require(std::ranges::equal(take_bytes(input, frames.bytes().size()), frames.bytes()));

  // What is left is the start of one frame.
  const bool has_length = input.size() >= sizeof(uint32_t);
  const size_t length = take<uint32_t>(input);
  require(is_refused == (has_length && length > kLongestFrame));
  require(is_refused || !has_length || input.size() < length);
}

}  // namespace rf::fuzz
