#include "recorder/relay/shm_sender.h"

#include "recorder/remote/packing.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace tracer::recorder::remote {

void ShmSender::apply(const UpdateRequest& request) {
  for (const uint32_t number : request.released_slots) {
    watched_.erase(number);
    memory_.release(number);
  }
  for (const SlotChange& change : request.slots) {
    std::ranges::copy(change.contents, memory_.slot(change.slot).channel.answer);
    HeaderDiff& header = watched_.at(change.slot).header;
    header.apply(change.header);
    header.announce(change.header);
  }
  session_header_.apply(request.session);
  session_header_.announce(request.session);
}

ExitCheck ShmSender::check_exits(bool at_once) {
  constexpr uint64_t check_interval = 20'000'000;
  const uint64_t now = host_.now();
  const bool is_due = now >= last_exit_check_ + check_interval;
  if (is_due) last_exit_check_ = now;
  const bool is_wanted = is_due || at_once || load_acquire(memory_.session().wants_slot);
  watch_new_slots();
  ExitCheck check{last_exit_check_, {}, {}};
  for (auto& [number, watched] : watched_) {
    const uint32_t tid = watched.owner & ~abi::owner_is_process;
    if (is_due && watched.owner & abi::owner_is_process) watched.is_zombie = is_zombie(tid);
    // Unlike tgkill, this finds a thread without its pid.
    if (is_wanted) watched.has_exited = kill(static_cast<pid_t>(tid), 0) != 0 && errno == ESRCH;
    if (watched.has_exited) check.exited_threads.push_back(tid);
    if (watched.is_zombie) check.zombies.push_back(tid);
  }
  return check;
}

bool ShmSender::watch_new_slots() {
  const size_t count_before = watched_.size();
  for (uint32_t number = 0; number < memory_.slot_count(); number++) {
    const uint32_t owner = load_acquire(memory_.session().owners[number]);
    if (!owner || watched_.contains(number)) continue;
    abi::Slot& slot = memory_.slot(number);
    if (!(owner & abi::owner_is_process) || load_acquire(slot.channel.sent))
      watched_.emplace(number, Watched{owner, {slot, owner}});
  }
  return watched_.size() != count_before;
}

/// As in `TaskTable::serve`, a child is never found before its parent, nor before what that sent until then.
void ShmSender::take_changes(Update& update) {
  while (watch_new_slots()) continue;
  for (auto& [number, watched] : watched_)
    if (watched.owner & abi::owner_is_process) take_channel(number, watched, update);
  for (auto& [number, watched] : watched_)
    if (!(watched.owner & abi::owner_is_process)) take_ring(number, watched, update);
  update.session = session_header_.take_changes();
}

void ShmSender::take_channel(uint32_t number, Watched& watched, Update& update) {
  const abi::Channel& channel = memory_.slot(number).channel;
  const uint32_t first = watched.header.known(channel.sent);
  SlotChange change{number, watched.owner, watched.header.take_changes(), {}, {}};
  const uint32_t count = std::min(watched.header.known(channel.sent) - first, abi::Channel::message_capacity);
  for (uint32_t i = 0; i < count; i++)
    put(change.contents, channel.messages[(first + i) % abi::Channel::message_capacity]);
  if (!change.header.empty()) update.slots.push_back(std::move(change));
}

void ShmSender::take_ring(uint32_t number, Watched& watched, Update& update) {
  constexpr uint64_t naming_interval = 250'000'000;
  SlotChange change{number,
                    watched.owner,
                    watched.header.take_changes(),
                    watched.words.encode(memory_.slot(number).ring),
                    {}};
  if (change.header.empty() && change.contents.empty()) return;
  if (update.clocks.time >= watched.next_naming) {
    watched.next_naming = update.clocks.time + naming_interval;
    change.thread_name = host_.read_thread_name(watched.owner, watched.owner).value_or("");
  }
  update.slots.push_back(std::move(change));
}

} // namespace tracer::recorder::remote
