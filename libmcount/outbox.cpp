// A place's `state` holds its lap, the number of the last edge up to it, and its phase. Each change is one
// swap:
//
//                  claim                    send
//    (earlier lap) -----> being_written ------------> complete
//                              | the lock's holder
//                              v                      its writer comes back
//                         passed_over ---------------------------------------> given_up
//
// Any writer moves `sent` past a place of this lap that is no longer being written. One that was passed over
// stays out of use, lap after lap, for as long as its writer may still store into it.
#include "libmcount/outbox.h"

#include "libmcount/events.h"
#include "libmcount/patience.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

using abi::Message;

constexpr uint32_t capacity = abi::Channel::message_capacity;
constexpr uint32_t lap_unit = Message::phase_count * 2 * abi::max_edges;

TRACER_LASTING uint32_t last_edge;
uint32_t places_passed_over;

/// A new channel's zeros are of the lap before the first.
uint32_t lap_bits(uint32_t index) { return (index / capacity + 1) * lap_unit; }
uint32_t state_of(uint32_t index, uint32_t edges, Message::Phase phase) {
  return lap_bits(index) + edges * Message::phase_count + phase;
}

} // namespace

Draft::Attempt Draft::try_claim(bool passes_over) {
  index_ = load(channel_.sent);
  if (index_ - load(channel_.received) == capacity) return Attempt::full;
  order_accesses();
  Message& place = channel_.messages[index_ % capacity];
  const uint32_t seen = load(place.state);
  const uint32_t counted =
      load(channel_.messages[(index_ - 1) % capacity].state) % lap_unit / Message::phase_count;
  // That of a forked child's first message is zero.
  const uint32_t known = load(last_edge);
  edges_before_ = counted > known ? counted : known;
  order_accesses();
  if (load(channel_.sent) != index_) return Attempt::again;

  const uint32_t phase = seen % Message::phase_count;
  const auto become = [&](Message::Phase next) {
    return swap_shared(place.state, seen, state_of(index_, edges_before_, next));
  };
  if (seen - seen % lap_unit != lap_bits(index_)) {
    if (phase == Message::passed_over) {
      become(Message::passed_over);
    } else if (become(Message::being_written)) {
      place_ = &place;
      return Attempt::claimed;
    }
  } else if (phase != Message::being_written) {
    swap_shared(channel_.sent, index_, index_ + 1);
  } else if (!passes_over) {
    return Attempt::busy;
  } else if (become(Message::passed_over)) {
    increment(places_passed_over);
  }
  return Attempt::again;
}

Draft::Draft() {
  if (load(places_passed_over) < capacity / 2) try_claim(false);
}

Draft::Draft(const ProcessLock& lock) {
  while (!has_stopped() && !place_) {
    if (try_claim(true) != Attempt::full) continue;
    const WaitForRecorder wait(lock.uninterrupted());
    ring_doorbell();
    if (wait_for_recorder(channel_.received, index_ - capacity)) continue;
    pause_tracing(lock);
    return;
  }
}

bool Draft::send(const Message& message) {
  place_->kind = message.kind;
  constexpr size_t contents = offsetof(Message, edge);
  __builtin_memcpy(&place_->edge, reinterpret_cast<const uint8_t*>(&message) + contents,
                   sizeof message - contents);
  const uint32_t edges = edges_before_ + (message.kind == abi::MessageKind::edge);
  if (!swap_shared(place_->state, state_of(index_, edges_before_, Message::being_written),
                   state_of(index_, edges, Message::complete))) {
    give_up();
    return false;
  }
  swap_shared(channel_.sent, index_, index_ + 1);
  // The recorder starts on a burst of new edges long before they fill the channel.
  if ((index_ + 1) % (capacity / 8) == 0) ring_doorbell();
  // A signal handler may have forked, and then the message went to the parent's channel.
  const auto is_own = [&] { return load(tracer_process.channel) == &channel_; };
  for (uint32_t known = load(last_edge); known < edges && is_own(); known = load(last_edge))
    swap_shared(last_edge, known, edges);
  return is_own();
}

void Draft::give_up() {
  const uint32_t mine = state_of(index_, edges_before_, Message::being_written);
  if (swap_shared(place_->state, mine, state_of(index_, edges_before_, Message::given_up))) return;
  for (uint32_t seen; (seen = load(place_->state)) % Message::phase_count == Message::passed_over;) {
    if (!swap_shared(place_->state, seen, seen - Message::passed_over + Message::given_up)) continue;
    __atomic_sub_fetch(&places_passed_over, 1, __ATOMIC_RELAXED);
    return;
  }
}

void skip_edges_below(uint32_t number) {
  if (edge_count() < number) store(last_edge, number - 1);
}

uint32_t edge_count() { return load(last_edge) + 1; }

} // namespace tracer::runtime
