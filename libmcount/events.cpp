#include "libmcount/events.h"

#include "libmcount/channel.h"
#include "libmcount/lifecycle.h"
#include "libmcount/session.h"

#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

constexpr uint32_t stretch = TRACER_STRETCH;
static_assert(stretch < abi::ring_words, "a cursor that lags within the stretch must find its word written");
/// The most that one slow event needs: a rebase, and the largest attachment.
constexpr uint32_t slow_event_words = 3 + 2 + abi::max_attachment_size / abi::bytes_per_data_word + 1;

/// Writes to a ring that has room, while no signal handler can.
class SlowWriter {
public:
  explicit SlowWriter(const Uninterrupted&) : writer_(this_thread().writer) {
    if (writer_.cursor - writer_.stretch_start > stretch) writer_.cursor = writer_.stretch_start;
    while (writer_.cursor - writer_.stretch_start < stretch && abi::is_written(word(0), writer_.cursor))
      writer_.cursor++;
  }

  uint32_t room(uint32_t words_read) const { return words_read + 2 * abi::ring_words - writer_.cursor; }

  void put_event(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
    const uint64_t time = rebase_if_needed(sp);
    commit(abi::Event::make(kind, edge, sp - writer_.sp_base, time), 0);
  }

  void put_attachment(abi::AttachmentKind kind, const uint8_t* bytes, uint32_t size, uintptr_t sp) {
    const uint64_t time = rebase_if_needed(sp);
    uint32_t count = 0;
    put_data(++count, uint64_t{static_cast<uint32_t>(kind)} << 32 | size);
    for (uint32_t offset = 0; offset < size; offset += abi::bytes_per_data_word) {
      uint64_t data = 0;
      const uint32_t left = size - offset;
      __builtin_memcpy(&data, bytes + offset,
                       left < abi::bytes_per_data_word ? left : abi::bytes_per_data_word);
      put_data(++count, data);
    }
    commit(abi::Event::make(abi::EventKind::attachment, count, sp - writer_.sp_base, time), count);
  }

  /// Lets the fast paths go on.
  void grant(uint32_t words_read) {
    const uint32_t left = room(words_read);
    allow(this_thread().vfork_checks_left ? 0 : left < stretch ? left : stretch);
    if (abi::ring_words - left >= stretch) ring_doorbell();
  }

  void allow(uint32_t words) { writer_.stretch_start = writer_.cursor + words - stretch; }

private:
  uint64_t& word(uint32_t ahead) const { return writer_.words[(writer_.cursor + ahead) % abi::ring_words]; }

  void put_data(uint32_t ahead, uint64_t data) { word(ahead) = abi::data_word(data, writer_.cursor + ahead); }

  void commit(abi::Event event, uint32_t data_words) {
    machine::fence();
    // A swap, since it is the only store of 64 bits that every ARM core makes in one piece.
    while (!machine::swap_if_unchanged(word(0), word(0), event.word | abi::lap_of(writer_.cursor))) continue;
    writer_.cursor += 1 + data_words;
    allow(0);
  }

  /// Returns the time since the base.
  uint64_t rebase_if_needed(uintptr_t sp) {
    const uint64_t time = now();
    if (time - writer_.time_base < abi::time_window && sp - writer_.sp_base < abi::sp_window)
      return time - writer_.time_base;
    constexpr uintptr_t half = abi::sp_window / 2;
    // With no clock, a word's time is its lap number: see abi/ring.h. So the base lies that much earlier.
    const uint32_t lap = abi::lap_number(writer_.cursor);
    writer_.time_base = time - lap;
    writer_.sp_base = sp > half ? (sp - half) & ~uintptr_t{15} : 0;
    put_data(1, writer_.time_base);
    put_data(2, writer_.sp_base);
    commit(abi::Event::make(abi::EventKind::rebase, 2, 0, lap), 2);
    return lap;
  }

  Writer& writer_;
};

/// After `expect_vfork`, each event takes the slow path to see whether it is the child's. A signal handler's
/// events lie below the call of vfork, so one from just above means that the call has returned.
void end_vfork_checks_soon_if_returned(uintptr_t sp) {
  constexpr uint32_t last_events = 64;
  ThreadState& thread = this_thread();
  if (thread.vfork_checks_left > last_events && sp - thread.vfork_sp < abi::sp_window)
    thread.vfork_checks_left = last_events;
}

template <typename Write>
bool when_there_is_room(Write write) {
  while (!has_stopped()) {
    abi::Ring* ring = nullptr;
    uint32_t words_read = 0;
    {
      const Uninterrupted uninterrupted;
      if (!prepare_thread(uninterrupted)) return false;
      ring = this_thread().writer.ring;
      words_read = load(ring->read);
      SlowWriter writer(uninterrupted);
      if (writer.room(words_read) > slow_event_words) {
        write(writer);
        writer.grant(words_read);
        fetch_pending_orders(uninterrupted);
        return true;
      }
    }
    // With signals allowed, since the recorder may be stuck behind a full pipe.
    store(ring->is_waiting, 1U);
    ring_doorbell();
    wait_for_recorder(ring->read, words_read);
  }
  return false;
}

void put_thread_name(SlowWriter& writer) {
  uint8_t name[16] = {};
  syscall(SYS_prctl, PR_GET_NAME, name);
  writer.put_attachment(abi::AttachmentKind::thread_name, name, sizeof name, this_thread().writer.sp_base);
}

} // namespace

/// `event_time` for the assembly, where that takes more than reading the counter.
extern "C" uintptr_t tracer_event_time(const Writer& writer, uintptr_t cursor) {
  const uint64_t time = event_time(writer, cursor);
  return time < abi::time_window ? time : abi::time_window;
}

bool append_slowly(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
  return when_there_is_room([&](SlowWriter& writer) {
    end_vfork_checks_soon_if_returned(sp);
    writer.put_event(kind, edge, sp);
  });
}

void append_thread_name() { when_there_is_room(put_thread_name); }

void append_thread_finish() {
  when_there_is_room([&](SlowWriter& writer) {
    put_thread_name(writer);
    writer.put_event(abi::EventKind::finish, 0, this_thread().writer.sp_base);
  });
}

bool append_attachment(abi::AttachmentKind kind, const void* bytes, uint32_t size, uintptr_t sp) {
  return when_there_is_room([&](SlowWriter& writer) {
    end_vfork_checks_soon_if_returned(sp);
    writer.put_attachment(kind, static_cast<const uint8_t*>(bytes), size, sp);
  });
}

void end_stretch(const Uninterrupted& uninterrupted) { SlowWriter(uninterrupted).allow(0); }

void begin_ring(bool is_forked, const Uninterrupted& uninterrupted) {
  Writer& state = this_thread().writer;
  state.words = state.ring->words;
  state.time_base = -abi::time_window;
  // An interrupted append may go on in another thread or process. Its cursor must not pass for this ring's.
  const auto own_range = static_cast<uintptr_t>(uint64_t{state.tid} << 42);
  state.cursor = state.cursor_at_probe = own_range + abi::ring_words;
  state.stretch_start = state.cursor - stretch;
  SlowWriter writer(uninterrupted);
  put_thread_name(writer);
  if (is_forked) writer.put_event(abi::EventKind::inherit, this_thread().fork_token, 0);
}

} // namespace tracer::runtime
