#include "engine/waiter.hpp"

namespace rf::engine {

void Waiter::sleep(const Stall& stall) {
  if (verdict_) throw Error(*verdict_);
  os::Doorbell& doorbell = board_.doorbell();
  if (patience_) {
    verdict_ = diagnose(board_, stall, patience_->elapsed());
    if (verdict_) return;
    if (transport_ != nullptr) transport_->prepare_to_sleep();
    doorbell.sleep(patience_->next_nap());
  } else {
    patience_.emplace(stall.timeout, callback_, board_.rank());
  }
  doorbell.arm();
}

void Waiter::mind_timeout(const Stall& stall) {
  pacer_.restart();
  verdict_.reset();
  if (!patience_) patience_.emplace(stall.timeout, callback_, board_.rank());
  (void)patience_->next_nap();  // For the callback.
  if (patience_->has_run_out()) throw diagnose(board_, stall, patience_->elapsed()).value();
}

void Waiter::end_long_wait() {
  board_.doorbell().disarm();
  patience_.reset();
  verdict_.reset();
}

void Waiter::check_health_slowly(Duration now, int needed_peer) {
  if (now != last_check_) pacer_.sharing().settle(now);
  last_check_ = now;
  board_.find_the_dead_if_due(now);
  if (!board_.has_trouble()) return;
  std::optional<Trouble> trouble = find_trouble(board_, needed_peer, true);
  if (!trouble) return;
  if (trouble->blocks_this_rank) throw std::move(trouble->error);
  if (!distant_trouble_) distant_trouble_seen_ = now;
  distant_trouble_ = std::move(trouble->error);
}

void Waiter::check_bystanders() const {
  if (!distant_trouble_) return;
  // A rank that has done its work may well exit a moment before the others.
  const bool may_be_harmless = distant_trouble_->status() == RF_ERROR_PEER_LOST;
  if (!may_be_harmless || last_check_ - distant_trouble_seen_ > kGrace) {
    throw Error(*distant_trouble_);
  }
}

}  // namespace rf::engine
