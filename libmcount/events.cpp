#include "libmcount/events.h"

#include "libmcount/channel.h"
#include "libmcount/edges.h"
#include "libmcount/lifecycle.h"
#include "libmcount/patience.h"
#include "libmcount/quantities.h"
#include "libmcount/readings.h"
#include "libmcount/ring_chain.h"
#include "libmcount/session.h"

#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

using abi::EventKind;
using abi::Notice;

constexpr uint32_t stretch = TRACER_STRETCH;
static_assert(stretch < abi::ring_words, "a cursor that lags within the stretch must find its word written");

/// For an event with no data, and new bases for its time and its sp.
constexpr uint32_t event_words = 1 + 3 + 1;
/// Kept free, so that a wait, its end and a move to another ring can be told of.
constexpr uint32_t reserved_words = 3 * event_words;
constexpr uint32_t slow_event_words = reserved_words + 3 * event_words + abi::max_data_words;

/// Under --drop, new calls stop this much short of a full ring, so that the open ones can still end.
uint32_t words_for_exits() { return session->drops ? 4096 : 0; }
uint32_t words_for_entry() { return slow_event_words + words_for_exits(); }

/// Calls `put` with each word of `data`, which has yet to get its `lap_marks`, for as long as that returns
/// true.
template <typename Put>
[[gnu::always_inline]] inline bool for_each_word(Data data, Put put) {
  constexpr uint32_t usual_size = abi::bytes_per_data_word;
  const auto* next = static_cast<const uint8_t*>(data.bytes);
  EventKind kind = EventKind::first_data;
  for (uint32_t left = data.size; left; left -= usual_size, next += usual_size, kind = EventKind::more_data) {
    uint64_t bytes;
    __builtin_memcpy(&bytes, next, sizeof bytes);
    if (left <= sizeof bytes) {
      // A number or an address at the end mostly fits whole, as its top byte only repeats its sign.
      const bool fits =
          left < sizeof bytes || static_cast<int64_t>(bytes << 8) >> 8 == static_cast<int64_t>(bytes);
      if (fits)
        return put(
            abi::data_word(kind, bytes & UINT64_MAX >> 8 * (sizeof bytes - left), left % sizeof bytes, 0));
    }
    if (!put(abi::data_word(kind, bytes, usual_size, 0))) return false;
  }
  return true;
}

uintptr_t sp_base_for(uintptr_t sp) {
  constexpr uintptr_t half = abi::sp_window / 2;
  return sp > half ? (sp - half) & -uintptr_t{abi::sp_base_unit} : 0;
}

uint64_t sp_base_word(uintptr_t base, uintptr_t cursor) {
  return abi::data_word(EventKind::sp_base, base / abi::sp_base_unit, 0, cursor);
}

/// Words with no time need this test, since no clock reading shows a writer that is unused, or a parent's.
bool is_own(const Writer& writer) {
  return writer.process_serial == tracer_process.serial &&
         (load(tracer_process.phase) == ProcessPhase::traced || current_tid() == writer.tid);
}

/// False in a new thread, and in a child that has yet to get its own.
bool has_own_ring() {
  if (load(tracer_process.phase) == ProcessPhase::unannounced) return false;
  const Writer& writer = this_thread().writer;
  return writer.words && is_own(writer) && (!this_thread().vfork_checks_left || current_tid() == writer.tid);
}

/// No stack is near this.
uintptr_t no_sp_base() { return address_of(tracer_stubs); }

uintptr_t stretch_start_for_assembly(const ThreadState& thread) {
  constexpr uintptr_t far = UINTPTR_MAX / 2;
  return load(thread.writer.stretch_start) + (load(thread.filter.is_watching) ? far : 0);
}

uint32_t room_in(const Writer& writer, uint32_t words_read) {
  return words_read + 2 * abi::ring_words - writer.cursor;
}

/// Writes to a ring that has room, while no signal handler can.
class SlowWriter {
public:
  explicit SlowWriter(const Uninterrupted&) : writer_(this_thread().writer) {
    if (writer_.cursor - writer_.stretch_start > stretch) writer_.cursor = writer_.stretch_start;
    while (is_in_stretch(writer_, writer_.cursor) && abi::is_written(word(), writer_.cursor))
      writer_.cursor++;
  }

  uint32_t room(uint32_t words_read) const { return room_in(writer_, words_read); }
  bool has_room_for(uint32_t words) const { return room(load(writer_.ring->read)) >= words; }

  void put(EventKind kind, uint32_t edge, uintptr_t sp, Data data = {}) {
    if (sp - writer_.sp_base >= abi::sp_window || writer_.sp_base == no_sp_base()) {
      writer_.sp_base = sp_base_for(sp);
      commit(sp_base_word(writer_.sp_base, writer_.cursor));
    }
    const uint64_t time = time_since_base();
    put_data(data);
    commit(abi::Event::make(kind, edge, sp - writer_.sp_base, time).word);
  }

  /// For a notice whose sp says nothing.
  void put(Notice notice, Data data = {}) {
    put(EventKind::notice, static_cast<uint32_t>(notice), writer_.sp_base, data);
  }

  /// Returns false if the last event has said so already, or if there is no room even for this.
  bool begin_wait() {
    if (writer_.cursor == writer_.cursor_in_wait || !has_room_for(reserved_words)) return false;
    put(Notice::wait);
    writer_.cursor_in_wait = writer_.cursor;
    return true;
  }

  /// Until it ends, every event takes the slow path.
  void begin_gap() {
    if (writer_.cursor != writer_.cursor_in_gap && has_room_for(reserved_words)) put(Notice::dropping);
    writer_.cursor_in_gap = writer_.cursor;
    allow(0);
  }

  void tell_of_lost_exits() {
    if (writer_.lost_exits_sp)
      put(EventKind::notice, static_cast<uint32_t>(Notice::lost_exits), writer_.lost_exits_sp);
    writer_.lost_exits_sp = 0;
  }

  /// Lets the fast paths go on.
  void grant(uint32_t words_read) {
    const uint32_t kept_free = reserved_words + words_for_exits();
    const uint32_t left = room(words_read) > kept_free ? room(words_read) - kept_free : 0;
    allow(this_thread().vfork_checks_left || is_in_gap() ? 0 : left < stretch ? left : stretch);
    if (abi::ring_words - left >= stretch && !load(session->retention.is_lazy)) ring_doorbell();
  }

  void allow(uint32_t words) {
    writer_.stretch_start = writer_.cursor + words - stretch;
    writer_.stretch_start_for_assembly = stretch_start_for_assembly(this_thread());
  }

  /// Each ring gets bases of its own, since the one before may be thinned.
  void move_to(abi::Ring& next) {
    put(Notice::moved);
    writer_.ring->end = writer_.cursor;
    writer_.ring->end_time = now();
    const uint32_t skipped = next.first - writer_.ring->end;
    writer_.cursor += skipped;
    writer_.cursor_at_probe += skipped;
    writer_.ring = &next;
    writer_.words = next.words;
    writer_.time_base -= 2 * abi::time_window;
    writer_.sp_base = no_sp_base();
    allow(0);
  }

private:
  uint64_t& word() const { return writer_.words[writer_.cursor % abi::ring_words]; }

  void put_data(Data data) {
    for_each_word(data, [&](uint64_t word) {
      commit(word ^ abi::lap_marks(writer_.cursor));
      return true;
    });
  }

  void commit(uint64_t new_word) {
    // A swap, since it is the only store of 64 bits that every ARM core makes in one piece.
    while (!machine::swap_if_unchanged(word(), word(), new_word | abi::lap_of(writer_.cursor))) continue;
    writer_.cursor++;
    allow(0);
  }

  uint64_t time_since_base() {
    const uint64_t time = now();
    if (time - writer_.time_base < abi::time_window) return time - writer_.time_base;
    // With no clock, a word's time is its lap number: see abi/ring.h. So the base lies that much earlier.
    const uint32_t lap = abi::lap_number(writer_.cursor);
    const uint64_t base[2] = {writer_.time_base = time - lap};
    put_data({base, sizeof *base});
    commit(abi::Event::make(EventKind::notice, static_cast<uint32_t>(Notice::time_base), 0, lap).word);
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

/// For a full ring. The recorder never passes a word that looks unwritten, so to wait for it would be for
/// ever.
bool has_hole(const abi::Ring& ring, uint32_t words_read) {
  const uint32_t next = words_read + abi::ring_words;
  for (uint32_t index = next; index != next + abi::max_data_words + 1; index++)
    if (!abi::is_written(ring.words[index % abi::ring_words], index)) return true;
  return false;
}

/// Returns false if it hasn't called `write`.
template <typename Write>
bool when_there_is_room(Write write, bool is_entry = false) {
  while (!has_stopped()) {
    abi::Ring* ring = nullptr;
    uint32_t words_read = 0;
    {
      const Uninterrupted uninterrupted;
      if (!prepare_thread(uninterrupted)) return false;
      Writer& state = this_thread().writer;
      const bool has_chain = session->retention.whole_rings;
      SlowWriter writer(uninterrupted);
      if (has_chain && !writer.has_room_for(words_for_entry() + 1) && writer.has_room_for(event_words))
        if (abi::Ring* next = link_next_ring(state, uninterrupted)) writer.move_to(*next);
      ring = state.ring;
      words_read = load(ring->read);
      if (writer.room(words_read) > (is_entry ? words_for_entry() : slow_event_words)) {
        writer.tell_of_lost_exits();
        write(writer);
        writer.grant(words_read);
        if (has_chain) thin_in_step(state, uninterrupted);
        fetch_pending_orders(uninterrupted);
        return true;
      }
      if (session->drops) {
        writer.begin_gap();
        ask_for_drain();
        stop_if_recorder_is_gone();
        return false;
      }
      if (has_hole(*ring, words_read) && !load(session->has_ended)) {
        count_loss(abi::Loss::damaged_processes);
        stop_tracing();
        return false;
      }
      writer.begin_wait();
    }
    // With signals allowed, since the recorder may be stuck behind a full pipe.
    store(ring->is_waiting, 1U);
    ask_for_drain();
    ring_doorbell();
    wait_for_recorder(ring->read, words_read);
  }
  return false;
}

void put_thread_name(SlowWriter& writer) {
  constexpr uint32_t size = 16;
  uint8_t name[size + abi::bytes_per_data_word] = {};
  syscall(SYS_prctl, PR_GET_NAME, name);
  writer.put(Notice::thread_name, {name, size});
}

void count_dropped_call() { __atomic_add_fetch(&session->dropped_calls, 1, __ATOMIC_RELAXED); }

/// Spares a dropped call the slow path's system calls.
bool is_still_full() {
  if (!is_in_gap() || !is_thread_prepared() || stop_if_recorder_has_died()) return false;
  const Writer& writer = this_thread().writer;
  return room_in(writer, load(writer.ring->read)) <= words_for_entry();
}

} // namespace

/// `event_time` for the assembly, where that takes more than reading the counter.
extern "C" uintptr_t tracer_event_time(const Writer& writer, uintptr_t cursor) {
  const uint64_t time = event_time(writer, cursor);
  return time < abi::time_window ? time : abi::time_window;
}

/// Until the ring has the new base, the writer has one that no stack is near. So a signal handler moves the
/// window itself, and then the commit or the last swap fails.
extern "C" bool tracer_move_window(uintptr_t sp) {
  if (load(tracer_process.phase) == ProcessPhase::unannounced) return false;
  Writer& writer = this_thread().writer;
  const uintptr_t cursor = load(writer.cursor);
  if (!is_in_stretch(writer, cursor) || !is_own(writer)) return false;
  const uintptr_t base = sp_base_for(sp);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(writer.sp_base, no_sp_base());
  return try_commit(writer, cursor, sp_base_word(base, cursor)) &&
         machine::swap_if_unchanged(writer.sp_base, no_sp_base(), base);
}

bool append_slowly(EventKind kind, uint32_t edge, uintptr_t sp, Data data) {
  const abi::Event event = abi::Event::make(kind, edge, 0, 0);
  const bool is_new = event.is_entry() || event.is_dispensable();
  const auto write = [&](SlowWriter& writer) {
    // That sp is not the handler's, and may be the one of the call of vfork.
    if (!event.is(Notice::interrupted)) end_vfork_checks_soon_if_returned(sp);
    writer.put(kind, edge, sp, data);
  };
  if (!(is_new && is_still_full()) && when_there_is_room(write, is_new)) return true;
  if (!is_in_gap() && !is_paused()) return false;
  if (!is_new) lose_exit(sp);
  if (event.is_entry() && !(edge_chains().entries[edge].flags & abi::probe_call)) count_dropped_call();
  return false;
}

void drop_call() {
  count_dropped_call();
  Writer& writer = this_thread().writer;
  // A thread that can't get a ring tries only once.
  if (writer.words ? is_in_gap() : writer.cursor_in_gap) return;
  if (!when_there_is_room([](SlowWriter& slow) { slow.begin_gap(); }) && !writer.words)
    writer.cursor_in_gap = 1;
}

void lose_exit(uintptr_t sp) {
  uintptr_t& highest = this_thread().writer.lost_exits_sp;
  for (uintptr_t seen; (seen = load(highest)) < sp;) machine::swap_if_unchanged(highest, seen, sp);
}

/// Not inlined, so that its loop has the registers to itself. Returns the cursor behind the words, or zero.
[[gnu::noinline]] static uintptr_t try_commit_data(Writer& writer, Data data) {
  uintptr_t cursor = load(writer.cursor);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  const uintptr_t start = load(writer.stretch_start);
  const uint32_t most_words = data.size / 4 + 1; // A bound that takes only a shift.
  if (cursor - start >= stretch - most_words || cursor % abi::ring_words >= abi::ring_words - most_words)
    return 0;
  // All the words are in one stretch and one lap, unless a signal handler ends the stretch.
  uint64_t* place = &load(writer.words)[cursor % abi::ring_words];
  const uint64_t marks = abi::lap_marks(cursor);
  const bool is_written = for_each_word(
      data, [&](uint64_t word) __attribute__((always_inline)) {
        return load(writer.stretch_start) == start && try_fill(writer, cursor++, *place++, word ^ marks);
      });
  return is_written ? cursor : 0;
}

bool try_append(EventKind kind, uint32_t edge, uintptr_t sp, Data data) {
  Writer* writer = writer_for(sp);
  const uintptr_t cursor = writer && is_own(*writer) ? try_commit_data(*writer, data) : 0;
  return cursor && try_commit_event(*writer, cursor, kind, edge, sp);
}

bool append(EventKind kind, uint32_t edge, uintptr_t sp, Data data) {
  return try_append(kind, edge, sp, data) || append_slowly(kind, edge, sp, data);
}

void append_thread_name() { when_there_is_room(put_thread_name); }

void append_given_name(uint32_t tid, const char* name) {
  constexpr uint32_t longest_name = 15;
  uint8_t data[sizeof tid + longest_name + abi::bytes_per_data_word] = {};
  __builtin_memcpy(data, &tid, sizeof tid);
  uint32_t size = sizeof tid;
  while (*name && size < sizeof tid + longest_name) data[size++] = *name++;
  when_there_is_room([&](SlowWriter& writer) { writer.put(Notice::given_name, {data, size}); });
}

void append_thread_finish() {
  if (takes_readings) release_counters();
  when_there_is_room([&](SlowWriter& writer) {
    put_thread_name(writer);
    writer.put(Notice::finish);
  });
}

WaitForRecorder::WaitForRecorder(const Uninterrupted& uninterrupted)
    : uninterrupted_(uninterrupted), has_begun_(has_own_ring() && SlowWriter(uninterrupted).begin_wait()) {}

WaitForRecorder::~WaitForRecorder() {
  if (has_begun_) SlowWriter(uninterrupted_).put(Notice::resume);
}

void watch_every_event(bool is_watching) {
  ThreadState& thread = this_thread();
  store(thread.filter.is_watching, is_watching);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // If a signal handler begins a stretch meanwhile, it has done this itself.
  const uintptr_t before = load(thread.writer.stretch_start_for_assembly);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  machine::swap_if_unchanged(thread.writer.stretch_start_for_assembly, before,
                             stretch_start_for_assembly(thread));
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
  if (is_forked) writer.put(EventKind::inherit, this_thread().fork_token, 0);
}

} // namespace tracer::runtime
