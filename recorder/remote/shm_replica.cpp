#include "recorder/remote/shm_replica.h"

#include "utils/error.h"

namespace tracer::recorder::remote {

/// The board's session keeps its own secret and pid.
ShmReplica::ShmReplica() { session_header_.take_changes(); }

void ShmReplica::release(uint32_t number) {
  SharedMemory::release(number);
  copies_.erase(number);
  released_.push_back(number);
}

void ShmReplica::take_changes(UpdateRequest& request) {
  request.released_slots = std::exchange(released_, {});
  for (auto& [number, copy] : copies_) {
    SlotChange change;
    change.slot = number;
    const abi::Channel& channel = slot(number).channel;
    if (session().owners[number] & abi::owner_is_process &&
        channel.answers != copy.header.known(channel.answers))
      change.contents = as_text({channel.answer, channel.answer_size});
    change.header = copy.header.take_changes();
    if (!change.header.empty()) request.slots.push_back(std::move(change));
  }
  request.session = session_header_.take_changes();
}

void ShmReplica::apply(const Update& update) {
  for (const SlotChange& change : update.slots) apply(change);
  session_header_.apply(update.session);
}

void ShmReplica::apply(const SlotChange& change) {
  if (change.slot >= slot_count()) fail("it names slot {} of {}", change.slot, slot_count());
  abi::Slot& target = slot(change.slot);
  if (!copies_.contains(change.slot)) {
    copies_.emplace(change.slot, Copy{{target, change.owner}, {}});
    session().owners[change.slot] = change.owner;
  }
  Copy& copy = copies_.at(change.slot);
  if (change.owner & abi::owner_is_process) {
    uint32_t index = target.channel.sent;
    for (ByteReader in(as_bytes(change.contents), "a process's messages"); !in.at_end(); index++)
      target.channel.messages[index % abi::Channel::message_capacity] = in.read<abi::Message>();
  } else {
    copy.words.decode(as_bytes(change.contents), target.ring);
  }
  copy.header.apply(change.header);
}

} // namespace tracer::recorder::remote
