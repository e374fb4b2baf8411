#include "recorder/relay/board_process.h"

namespace tracer::recorder::remote {
namespace {

using abi::MessageKind;

constexpr const char* cure_for_absence = "keep `tracer record` connected until that has happened";

bool is_in(const LoadedMap& loaded, const Mapping& mapping) {
  return mapping.inode == loaded.inode && mapping.device == loaded.device &&
         mapping.addresses.begin < loaded.addresses.end && loaded.addresses.begin < mapping.addresses.end;
}

} // namespace

BoardProcess::BoardProcess(BoardPlan& plan, Host& host, uint32_t number, uint32_t slot, uint32_t pid,
                           std::shared_ptr<BoardProcess> parent)
    : TracedProcess(host.memory(), slot, pid), plan_(plan), host_(host), number_(number) {
  if (!parent) return;
  edges_ = parent->edges_;
  code_ = parent->code_;
  checkpoints_ = parent->checkpoints_;
  unplanned_files_ = parent->unplanned_files_;
  is_alone_ = parent->is_alone();
  if (!is_alone_) parent_ = std::move(parent);
}

void BoardProcess::take_message(const abi::Message& message) {
  if (message.kind == MessageKind::edge) {
    if (edges_.size() == abi::max_edges) return;
    edges_.push_back(plan_.edge_for(code_, message.edge));
  }
  if (message.kind == MessageKind::reused_edge) {
    abi::Message::Edge edge = message.edge;
    if (const uint32_t number = edge.take_number();
        number < edges_.size() && edges_[number].flags == undefined)
      edges_[number] = plan_.edge_for(code_, edge);
  }
  if (message.kind == MessageKind::started)
    edges_.resize(std::clamp<size_t>(message.started.edge_count, edges_.size(), abi::max_edges));
  if (message.kind == MessageKind::forked) inherit(message.forked);
  if (!is_alone()) backlog_.push_back(message);
  if (message.kind < MessageKind::started) return;

  request_ = message;
  if (is_alone() || !plan_.has_desk()) return go_on_alone();
  std::vector<Backlog> backlogs;
  take_backlogs(backlogs);
  plan_.ask(*this, std::move(backlogs));
}

/// The parent may have loaded or unloaded code since the fork.
void BoardProcess::inherit(const abi::Message::Forked& fork) {
  if (!is_first_message_) return; // The channel is damaged, and open calls refer to the edges.
  answer_count_ = fork.answer_count;
  edges_.resize(std::clamp(fork.edge_count, 1U, abi::max_edges));
  while (checkpoints_.size() > 1 && checkpoints_.back().answer_count > answer_count_) checkpoints_.pop_back();
  if (checkpoints_.empty()) return;
  checkpoints_.erase(checkpoints_.begin(), checkpoints_.end() - 1);
  code_ = checkpoints_.back().code;
}

void BoardProcess::take_backlogs(std::vector<Backlog>& backlogs) {
  const std::shared_ptr<BoardProcess> parent = std::move(parent_);
  if (parent) parent->take_backlogs(backlogs);
  backlogs.push_back({number_, parent ? parent->number_ : 0, pid_, std::exchange(backlog_, {})});
  is_known_to_desk_ = true;
}

bool BoardProcess::has_new_orders() {
  const CullPolicy* policy = plan_.cull_policy();
  return policy && !is_alone() && plan_.has_desk() && policy->has_new_work(seen_for_culling_, edges_);
}

void BoardProcess::take_reply(Reply& reply) {
  for (const binary::AddressRange range : reply.forgotten) code_.forget(range);
  for (std::vector<PlannedSite>& sites : reply.sites)
    code_.sites.push_back(std::make_shared<const std::vector<PlannedSite>>(std::move(sites)));
  code_.modules = std::move(reply.modules);
  for (const uint32_t number : reply.culled_edges) {
    Edge& edge = edges_.at(number);
    if (!plan_.cull_policy()->is_selected(edge.function)) continue;
    edge.flags |= culled;
    plan_.cull_policy()->note_culled(edge.function, host_.now());
  }
  if (reply.has_more_orders) store_release(channel_.has_orders, 1U);
  answer(reply.orders, reply.expects_report);
}

void BoardProcess::go_on_alone() {
  is_alone_ = true;
  parent_.reset();
  backlog_ = {};
  Answer orders;
  const uint64_t site = request_.unknown_site.site;
  switch (request_.kind) {
  case MessageKind::started:
    plan_.omissions().add({"processes", 1, host_.read_thread_name(pid_, pid_).value_or(""),
                           "they started while the desk was out of reach", cure_for_absence});
    orders.add(abi::OrderKind::stop_tracing);
    break;
  case MessageKind::unknown_site: {
    const abi::Site unplanned{site, recipe_without_exit(plan_.machine())};
    orders.add_sites({&unplanned, 1});
    break;
  }
  case MessageKind::unknown_program:
    plan_.omissions().add(
        {"functions' values", 1, "", "they were first called while the desk was out of reach", ""});
    orders.add(abi::OrderKind::set_program, {site, 0});
    break;
  case MessageKind::libraries_changed:
  case MessageKind::libraries_opened: follow_libraries(orders); break;
  case MessageKind::report: // Each page of orders leaves the code in working order.
    plan_.omissions().add({"modules' patches", 0, "", "the desk went out of reach while they were made", ""});
    break;
  default: break;
  }
  answer(orders.take_page(), false);
}

/// The runtime must forget what has been unloaded, since other code may come in its place.
void BoardProcess::follow_libraries(Answer& orders) {
  const std::vector<Mapping> mappings = host_.read_mappings(pid_);
  if (mappings.empty()) {
    plan_.omissions().add({"processes", 1, std::to_string(pid_),
                           "their libraries changed while /proc/PID/maps and the desk were out of reach",
                           ""});
    return orders.add(abi::OrderKind::stop_tracing);
  }
  for (LoadedMap& loaded : std::exchange(code_.modules, {})) {
    if (std::ranges::any_of(mappings, [&](const Mapping& mapping) { return is_in(loaded, mapping); })) {
      code_.modules.push_back(std::move(loaded));
      continue;
    }
    orders.forget_module(loaded.addresses, loaded.area);
    code_.forget(loaded.addresses);
    code_.forget(loaded.area);
  }
  for (const Mapping& mapping : mappings) {
    const auto has_it = [&](const LoadedMap& loaded) { return is_in(loaded, mapping); };
    if (mapping.is_executable && !mapping.is_deleted && std::ranges::none_of(code_.modules, has_it) &&
        unplanned_files_.insert(mapping.path).second)
      plan_.omissions().add({"libraries", 1, mapping.path, "they were loaded while the desk was out of reach",
                             cure_for_absence});
  }
}

void BoardProcess::answer(std::string_view orders, bool expects_report) {
  constexpr size_t most_checkpoints = 256;
  answer_count_++;
  if (checkpoints_.empty() || checkpoints_.back().code != code_)
    checkpoints_.push_back({answer_count_, code_});
  if (checkpoints_.size() > most_checkpoints) checkpoints_.pop_front();
  send_page(orders.substr(0, abi::Channel::answer_capacity), expects_report);
}

} // namespace tracer::recorder::remote
