#include "libmcount/channel.h"

#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/front_end.h"
#include "libmcount/lifecycle.h"
#include "libmcount/outbox.h"
#include "libmcount/patience.h"
#include "libmcount/readings.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"
#include "libmcount/thunk_areas.h"
#include "libmcount/values.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace tracer::runtime {
namespace {

uint32_t answers_taken;

/// A request, and the reports that follow it. Under --drop it can be broken off at any wait.
struct {
  enum class State : uint8_t { over, has_to_send, has_sent } state;
  uint32_t answers_before;
  abi::Message request;
  abi::Message next;
} conversation{};
using State = decltype(conversation)::State;

bool has_missed_libraries;

/// For when the recorder may not read it, as after PR_SET_DUMPABLE 0.
void send_maps(const ProcessLock& lock) {
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  abi::Message message{.kind = abi::MessageKind::maps_text, .maps_text = {}};
  abi::Message::MapsText& piece = message.maps_text;
  do {
    const long size = failed(file) ? 0 : syscall(SYS_read, file, piece.text, sizeof piece.text);
    piece.size = failed(size) ? 0 : size;
  } while (send(message, lock) && piece.size);
  if (!failed(file)) syscall(SYS_close, file);
}

/// Carries out one answer, and collects what the recorder wants to know about it.
class Orders {
public:
  explicit Orders(const ProcessLock& lock) : lock_(lock) {}

  abi::Message::Report carry_out(const abi::Channel& channel) {
    for (uint32_t offset = 0; offset < channel.answer_size;) {
      const auto& order = *reinterpret_cast<const abi::Order*>(channel.answer + offset);
      carry_out(order, channel.answer + offset + sizeof order);
      offset += sizeof order + ((order.size + 7) & ~7U);
    }
    if (report_.failed_writes || is_paused()) distrust_all_pages(); // A detour may be missing.
    if (load(session->has_ended)) report_.failed_writes = 0;        // Then they are refused, and not missed.
    return report_;
  }

  bool wants_request_again() const { return wants_request_again_; }

private:
  /// By the time of a late answer, its code may be running, or gone.
  static bool may_patch() {
    if (is_paused()) count_loss(abi::Loss::late_patches);
    return !is_paused();
  }

  /// Whether the injector is to make the changes there.
  static bool is_left_to_injector([[maybe_unused]] uintptr_t address) {
    if constexpr (is_injected) return !front_end::changes_code_itself() && !area_around(address).end;
    return false;
  }

  /// Puts it into the injected runtime's journal. Returns false if it must not be made.
  static bool note_patch([[maybe_unused]] Range range, [[maybe_unused]] const void* original,
                         [[maybe_unused]] const void* replacement) {
    if constexpr (is_injected) {
      abi::CodeChange change{
          range.begin, abi::CodeChange::Kind::patch, static_cast<uint8_t>(range.size()), {}, {}};
      __builtin_memcpy(change.original, original, change.size);
      __builtin_memcpy(change.replacement, replacement, change.size);
      return front_end::note_change(change);
    }
    return true;
  }

  bool write(Range range, const uint8_t* replacement, const uint8_t* expected) {
    if (expected && !note_patch(range, expected, replacement)) return false;
    return is_left_to_injector(range.begin) || (code_.is_open() && write_code(range, replacement, expected));
  }

  static void bind(uintptr_t slot, const abi::Binding& binding) {
    if (is_injected) {
      // Its library may be gone by now, if the program has been running.
      const uintptr_t held =
          can_read(slot, sizeof slot) ? *reinterpret_cast<uintptr_t*>(slot) : binding.unrelocated;
      if (held == static_cast<uintptr_t>(binding.unrelocated) ||
          !note_patch({slot, slot + sizeof slot}, &held, &binding.function))
        return;
    }
    if (!is_left_to_injector(slot)) bind_slot(slot, binding);
  }

  void carry_out(const abi::Order& order, const uint8_t* data) {
    const Range range{static_cast<uintptr_t>(order.begin), static_cast<uintptr_t>(order.end)};
    switch (order.kind) {
    case abi::OrderKind::add_sites:
      add_sites(reinterpret_cast<const abi::Site*>(data), order.size / sizeof(abi::Site), lock_);
      return prepare_edges(site_count(), lock_);
    case abi::OrderKind::revive_edges: return revive_edges(range, lock_);
    case abi::OrderKind::forget:
      if constexpr (is_injected) front_end::forget_changes(range);
      forget_sites(range, lock_);
      forget_variables(range, lock_);
      return forget_edges(range, lock_);
    case abi::OrderKind::map_area:
      report_.area = map_area(range, *reinterpret_cast<const abi::AreaRequest*>(data));
      if (!report_.area) distrust_all_pages();
      return;
    case abi::OrderKind::unmap_area: return unmap_area(range);
    case abi::OrderKind::open_code:
      if (may_patch() && !is_left_to_injector(range.begin)) code_.open(range, PROT_READ | PROT_EXEC);
      return;
    case abi::OrderKind::write_code:
      if (is_paused()) return;
      if (!write(range, data, order.size > range.size() ? data + range.size() : nullptr))
        report_.failed_writes++;
      return;
    case abi::OrderKind::close_code:
      if (!code_.is_open()) return;
      machine::flush_instruction_cache(range.begin, range.end);
      if (!code_.close()) report_.failed_writes++;
      return;
    case abi::OrderKind::set_program: return set_program(range.begin, data, order.size, lock_);
    case abi::OrderKind::bind_slot:
      if (may_patch()) bind(range.begin, *reinterpret_cast<const abi::Binding*>(data));
      return;
    case abi::OrderKind::watch:
      return watch_variable(range, *reinterpret_cast<const abi::Label*>(data), lock_);
    case abi::OrderKind::send_maps: wants_request_again_ = true; return send_maps(lock_);
    case abi::OrderKind::distrust_pages: return distrust_all_pages();
    case abi::OrderKind::stop_tracing: return stop_tracing();
    case abi::OrderKind::set_original:
      if constexpr (is_injected) front_end::set_original(range.begin, range.end);
      return;
    case abi::OrderKind::note_change:
      if constexpr (is_injected) front_end::note_change(*reinterpret_cast<const abi::CodeChange*>(data));
      return;
    }
  }

  const ProcessLock& lock_;
  abi::Message::Report report_{};
  OpenPages code_;
  bool wants_request_again_ = false;
};

void begin_conversation(const abi::Message& request) {
  conversation = {State::has_to_send, 0, request, request};
}

bool finish_conversation(const ProcessLock& lock) {
  abi::Channel& channel = *tracer_process.channel;
  const WaitForRecorder wait(lock.uninterrupted());
  while (conversation.state != State::over) {
    if (conversation.state == State::has_to_send) {
      conversation.answers_before = load(channel.answers);
      if (!send(conversation.next, lock)) return false;
      conversation.state = State::has_sent;
      ring_doorbell();
    }
    while (load(channel.answers) == conversation.answers_before)
      if (!wait_for_recorder(channel.answers, conversation.answers_before)) return false;
    machine::fence();
    answers_taken++;
    Orders orders(lock);
    conversation.next = {.kind = abi::MessageKind::report, .report = orders.carry_out(channel)};
    if (orders.wants_request_again()) conversation.next = conversation.request;
    conversation.state =
        orders.wants_request_again() || channel.expects_report ? State::has_to_send : State::over;
  }
  return !has_stopped();
}

} // namespace

bool send(const abi::Message& message, const ProcessLock& lock) {
  if (has_stopped()) return false;
  Draft draft(lock);
  return draft && draft.send(message);
}

bool ask(const abi::Message& request, const ProcessLock& lock) {
  if (has_stopped()) return false;
  if (is_paused()) {
    if (request.kind != abi::MessageKind::libraries_changed &&
        request.kind != abi::MessageKind::libraries_opened)
      return false;
    has_missed_libraries = true;
    return resume_tracing(lock);
  }
  begin_conversation(request);
  if (finish_conversation(lock)) return true;
  if (!has_stopped()) count_loss(abi::Loss::unanswered_requests);
  pause_tracing(lock);
  return false;
}

bool is_behind_recorder() { return conversation.state != State::over || has_missed_libraries; }

bool catch_up_with_recorder(const ProcessLock& lock) {
  if (!finish_conversation(lock)) return false;
  if (!has_missed_libraries) return true;
  has_missed_libraries = false;
  begin_conversation({.kind = abi::MessageKind::libraries_opened, .report = {}});
  return finish_conversation(lock);
}

uint32_t answer_count() { return answers_taken; }

void fetch_pending_orders(const Uninterrupted& uninterrupted) {
  uint32_t& has_orders = tracer_process.channel->has_orders;
  if (load(has_orders) && __atomic_exchange_n(&has_orders, 0U, __ATOMIC_RELAXED))
    ask({.kind = abi::MessageKind::fetch_orders, .report = {}}, ProcessLock(uninterrupted));
}

} // namespace tracer::runtime
