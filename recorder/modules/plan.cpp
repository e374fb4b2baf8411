#include "recorder/modules/plan.h"

namespace tracer::recorder {

/// Registers go by their DWARF numbers.
abi::Recipe recipe_without_exit(binary::Machine machine) {
  const uint32_t stack_pointer = binary::describe(machine).stack_pointer;
  return {{0, stack_pointer}, {0, stack_pointer}, abi::entry_only};
}

std::vector<abi::Message::Thread> TracedProcess::serve() {
  std::vector<abi::Message::Thread> threads;
  const uint32_t waiting = std::min(load_acquire(channel_.sent) - received_, abi::Channel::message_capacity);
  for (uint32_t i = 0; i < waiting; i++) {
    constexpr uint32_t lead = 4;
    if (const abi::Message& later = channel_.messages[(received_ + lead) % abi::Channel::message_capacity];
        i + lead < waiting && later.kind == abi::MessageKind::edge)
      prefetch(later.edge);
    const abi::Message message = channel_.messages[received_++ % abi::Channel::message_capacity];
    if (!message.is_complete()) continue;
    if (message.kind == abi::MessageKind::thread)
      threads.push_back(message.thread);
    else
      take_message(message);
    is_first_message_ = false;
  }
  if (has_new_orders()) store_release(channel_.has_orders, 1U);
  if (waiting == 0) return threads;
  const uint32_t unread = load_acquire(channel_.sent) - channel_.received;
  store_release(channel_.received, received_);
  if (unread >= abi::Channel::message_capacity / 2) wake(channel_.received);
  return threads;
}

std::vector<Frame> TracedProcess::frames_in(const StackCopy& stack) {
  std::vector<Frame> frames;
  if (edges().size() < abi::first_injected_edge) return frames;
  for (const OpenCall& call : find_open_calls(stack)) {
    const uint32_t number = open_edges_.try_emplace(call.edge.function, open_edges_.size() + 1).first->second;
    if (number >= abi::first_injected_edge) continue;
    edges()[number] = call.edge;
    frames.push_back({.sp = call.sp, .edge = number, .function = call.edge.function});
  }
  return frames;
}

void TracedProcess::send_page(std::string_view orders, bool expects_report) {
  std::ranges::copy(orders, channel_.answer);
  channel_.answer_size = static_cast<uint32_t>(orders.size());
  channel_.expects_report = expects_report;
  store_release(channel_.answers, channel_.answers + 1);
  wake(channel_.answers);
}

} // namespace tracer::recorder
