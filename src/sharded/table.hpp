// One rank's handle of a table whose rows are split across a communicator.
#pragma once

#include <memory>

#include "sharded/courier.hpp"
#include "sharded/request.hpp"

namespace rf::sharded {

class Table {
 public:
  explicit Table(comm::Communicator& comm);

  // The collective that must come first. has_destination is false if the caller cannot be given the
  // table, which the other ranks then hear of.
  void create(int64_t local_rows, const rf_sharded_table_options* options, bool has_destination);
  void run(const Arguments& arguments);

  [[nodiscard]] int64_t rows() const { return partition_.rows(); }
  [[nodiscard]] Home locate(int64_t row) const;

 private:
  // What the notes of a call's first conference come to.
  struct Load {
    int64_t list_length;  // Of all that this rank is sent.
    bool is_heavy;
  };

  // Whatever body throws ends the communicator, but for a Refusal.
  template <typename Body>
  void make_call(const Body& body);

  // The steps that gathers and scatters share.
  void read(const Arguments& arguments, std::span<Note> notes);
  void find_route(Route::Listing listing, std::span<Note> notes);
  void announce(std::span<Note> notes) const;
  [[nodiscard]] Load count_lists(std::span<const Note> heard);
  [[nodiscard]] std::span<const int64_t> swap_lists();

  // In gather.cpp.
  void gather(const Arguments& arguments);
  void prepare_output();
  [[nodiscard]] bool gather_from_shards(std::span<const Note> heard, std::span<int64_t> sources);
  void gather_from_owners(Load load);
  void collect(std::span<const int64_t> sources) const;

  // In scatter.cpp.
  void scatter(const Arguments& arguments);
  void prepare_input();
  void choose_leaders();
  void pack(Range entries, Range listed, std::byte* out);
  void apply(std::span<const int64_t> lists);
  void apply_own_in_place();

  comm::Communicator& comm_;
  int rank_;
  Partition partition_;
  Setting setting_{};
  bool is_busy_ = false;
  Conference conference_;
  Loans loans_;
  Courier courier_;

  // The rest is about the current call.
  Request request_;
  Route::Listing listing_{};
  Route route_;
  std::vector<Range> asked_;  // Each rank's part of the lists that this rank is sent.
  std::vector<Range> packed_;
  std::vector<Source> shards_;
  // Each position's row in the table. Once the route is found, room for a word for each position.
  std::span<int64_t> rows_;
  std::span<int32_t> leaders_;  // For each item of the list, the position that stands for it.
  View batch_;                  // out or src with one dimension of positions, or a dense stand-in.
  bool has_stand_in_ = false;
  const std::byte* zeros_ = nullptr;

  Scratch row_memory_;
  Scratch index_memory_;
  Scratch leader_memory_;
  Scratch batch_memory_;
  Scratch zero_memory_;
};

}  // namespace rf::sharded
