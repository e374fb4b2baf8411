#include "libmcount/channel.h"

#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"
#include "libmcount/values.h"

namespace tracer::runtime {
namespace {

uint32_t answers_taken;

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
    return report_;
  }

private:
  void carry_out(const abi::Order& order, const uint8_t* data) {
    const Range range{static_cast<uintptr_t>(order.begin), static_cast<uintptr_t>(order.end)};
    switch (order.kind) {
    case abi::OrderKind::add_sites:
      for (uint32_t offset = 0; offset < order.size; offset += sizeof(abi::Site))
        add_site(*reinterpret_cast<const abi::Site*>(data + offset), lock_);
      return;
    case abi::OrderKind::forget: forget_sites(range, lock_); return forget_edges(range, lock_);
    case abi::OrderKind::map_area:
      report_.area = map_area(range, *reinterpret_cast<const abi::AreaRequest*>(data));
      return;
    case abi::OrderKind::unmap_area: return unmap_area(range);
    case abi::OrderKind::open_code: is_open_ = open_code(range); return;
    case abi::OrderKind::write_code:
      if (!is_open_ || !write_code(range, data, order.size > range.size() ? data + range.size() : nullptr))
        report_.failed_writes++;
      return;
    case abi::OrderKind::close_code:
      if (is_open_ && !close_code(range)) report_.failed_writes++;
      is_open_ = false;
      return;
    case abi::OrderKind::set_program: return set_program(range.begin, data, order.size, lock_);
    case abi::OrderKind::stop_tracing: return stop_tracing();
    }
  }

  const ProcessLock& lock_;
  abi::Message::Report report_{};
  bool is_open_ = false;
};

} // namespace

bool send(const abi::Message& message, const ProcessLock&) {
  if (has_stopped()) return false;
  abi::Channel& channel = *tracer_process.channel;
  const uint32_t sent = channel.sent;
  const uint32_t when_full = sent - abi::Channel::message_capacity;
  while (load(channel.received) == when_full) {
    ring_doorbell();
    if (!wait_for_recorder(channel.received, when_full)) return false;
  }
  machine::fence();
  channel.messages[sent % abi::Channel::message_capacity] = message;
  publish(channel.sent, sent + 1);
  return true;
}

bool ask(const abi::Message& request, const ProcessLock& lock) {
  if (has_stopped()) return false;
  abi::Channel& channel = *tracer_process.channel;
  for (abi::Message message = request;; message.kind = abi::MessageKind::report) {
    const uint32_t answers = load(channel.answers);
    if (!send(message, lock)) return false;
    ring_doorbell();
    while (load(channel.answers) == answers)
      if (!wait_for_recorder(channel.answers, answers)) return false;
    machine::fence();
    answers_taken++;
    message.report = Orders(lock).carry_out(channel);
    if (!channel.expects_report) return !has_stopped();
  }
}

uint32_t answer_count() { return answers_taken; }

void ask_for_news_if_any(const Uninterrupted& uninterrupted) {
  uint32_t& has_news = tracer_process.channel->has_news;
  if (load(has_news) && __atomic_exchange_n(&has_news, 0U, __ATOMIC_RELAXED))
    ask({.kind = abi::MessageKind::news, .report = {}}, ProcessLock(uninterrupted));
}

} // namespace tracer::runtime
