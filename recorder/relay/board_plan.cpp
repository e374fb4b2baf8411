#include "recorder/relay/board_plan.h"

#include "recorder/modules/runtime_filter.h"
#include "recorder/relay/board_process.h"

namespace tracer::recorder::remote {
namespace {

// How long a process that must never wait for the link waits for the desk, as when it loads a library.
constexpr uint64_t time_to_hear = 1'000'000'000;
constexpr uint64_t time_to_plan = 10'000'000'000;

constexpr trace::FunctionId not_yet_called = UINT32_MAX;

/// Of these sorted items, the last that starts at or before `address`, or null.
template <typename Item, typename Start>
const Item* last_up_to(const std::vector<Item>& items, uint64_t address, Start start) {
  const auto after = std::ranges::upper_bound(items, address, {}, start);
  return after == items.begin() ? nullptr : &after[-1];
}

template <typename Item>
const Item* item_at(const std::vector<Item>& items, uint64_t address) {
  const Item* item = last_up_to(items, address, &Item::address);
  return item && item->address == address ? item : nullptr;
}

const binary::AddressRange* range_around(const std::vector<binary::AddressRange>& ranges, uint64_t address) {
  const binary::AddressRange* range = last_up_to(ranges, address, &binary::AddressRange::begin);
  return range && range->contains(address) ? range : nullptr;
}

} // namespace

const PlannedSite* CodeMap::site_at(uint64_t address) const {
  for (auto list = sites.rbegin(); list != sites.rend(); ++list)
    if (const PlannedSite* site = item_at(**list, address)) return site;
  return nullptr;
}

void CodeMap::forget(binary::AddressRange range) {
  std::erase_if(sites,
                [&](const auto& list) { return list->empty() || range.contains(list->front().address); });
}

BoardPlan::BoardPlan(Link& link, const Launch& launch, Host& host, select::Selection& selection,
                     trace::Writer& writer, trace::Omissions& omissions)
    : link_(link), host_(host), machine_(launch.program.machine), selection_(selection), writer_(writer),
      omissions_(omissions) {
  if (launch.options.control.cull) cull_policy_.emplace(selection, writer);
  auto* settings = reinterpret_cast<uint32_t*>(&host.memory().session());
  for (const auto [index, value] : launch.session) settings[index] = value;
}

std::shared_ptr<TracedProcess> BoardPlan::new_process(uint32_t slot, uint32_t pid,
                                                      const std::shared_ptr<TracedProcess>& parent) {
  return std::make_shared<BoardProcess>(*this, host_, ++process_count_, slot, pid,
                                        std::static_pointer_cast<BoardProcess>(parent));
}

std::string BoardPlan::why_undefined() const {
  return "their code was loaded while the desk was out of reach, or " + Plan::why_undefined();
}

/// Until there is something to trace, this is most likely a script on its way to the program.
uint64_t BoardPlan::patience() const { return planned_functions_.empty() ? time_to_plan : time_to_hear; }

void BoardPlan::ask(BoardProcess& process, std::vector<Backlog> backlogs) {
  if (waiting_.empty() && !awaits_open_calls_) deadline_ = host_.now() + patience();
  numbers_[process.pid()] = backlogs.back().process;
  waiting_[backlogs.back().process] = &process;
  Question question{std::exchange(ended_processes_, {}), {}, std::move(backlogs)};
  if (cull_policy_)
    for (const auto& [id, planned] : called_)
      if (cull_policy_->is_selected(id)) question.to_cull.push_back(planned);
  link_.send(FrameKind::question, question);
  link_.flush();
}

bool BoardPlan::is_ready_for(const std::vector<StackCopy>& stacks) {
  if (awaits_open_calls_) return false;
  const auto known = numbers_.find(stacks.back().pid);
  if (known == numbers_.end() || !has_desk()) return true;
  StackQuestion question{known->second, {}};
  for (const StackCopy& stack : stacks)
    if (open_calls_.try_emplace(stack.tid).second) question.stacks.push_back(stack);
  if (question.stacks.empty()) return true;
  link_.send(FrameKind::stacks, question);
  link_.flush();
  deadline_ = host_.now() + time_to_plan;
  awaits_open_calls_ = true;
  return false;
}

void BoardPlan::take_reply(StackReply reply) {
  take_news(std::move(reply.news));
  if (!std::exchange(awaits_open_calls_, false)) return;
  for (auto& [tid, calls] : reply.open_calls) open_calls_[tid] = std::move(calls);
}

std::vector<OpenCall> BoardPlan::take_open_calls(uint32_t tid) {
  auto found = open_calls_.extract(tid);
  if (!found) return {};
  for (OpenCall& call : found.mapped()) call.edge.function = id_of(call.edge.function);
  return std::move(found.mapped());
}

void BoardPlan::forget_process(uint32_t number, uint32_t pid, bool is_known_to_desk) {
  if (const auto known = numbers_.find(pid); known != numbers_.end() && known->second == number)
    numbers_.erase(known);
  waiting_.erase(number);
  if (is_known_to_desk && !has_lost_desk()) ended_processes_.push_back(number);
}

void BoardPlan::hear_from_desk(FrameKind kind) {
  is_desk_silent_ = false;
  if (kind == FrameKind::plan && !awaits_open_calls_) deadline_ = host_.now() + patience();
  if (kind == FrameKind::planning || kind == FrameKind::read_file) deadline_ = host_.now() + time_to_plan;
}

/// The program's start loses nothing by waiting.
void BoardPlan::check_desk() {
  if (waiting_.empty() && !awaits_open_calls_) return;
  is_desk_silent_ |= host_.memory().session().drops && has_planned_start_ && host_.now() > deadline_;
  if (has_desk()) return;
  if (std::exchange(awaits_open_calls_, false))
    omissions_.add({"the calls that were open when attaching", 0, "", "the desk went out of reach", ""});
  for (const auto& [number, process] : std::exchange(waiting_, {})) process->go_on_alone();
}

void BoardPlan::take_reply(Reply reply) {
  take_news(std::move(reply.news));
  has_planned_start_ |= !reply.expects_report;
  if (const auto waiting = waiting_.extract(reply.process)) waiting.mapped()->take_reply(reply);
}

void BoardPlan::take_news(PlanNews news) {
  std::ranges::move(news.functions, std::back_inserter(planned_functions_));
  ids_.resize(planned_functions_.size(), not_yet_called);
  edges_.insert(edges_.end(), news.edges.begin(), news.edges.end());
  for (auto& [values, steps] : news.programs) attachments_.add_program(std::move(values), std::move(steps));
  for (ModuleMap& module : news.modules) modules_[module.number] = std::move(module);
  for (const auto& [type, fields] : news.records) writer_.write_encoded(type, fields);
  for (const trace::LeftOut& omission : news.left_out) omissions_.add(omission);
}

trace::FunctionId BoardPlan::id_of(PlannedId planned) {
  trace::FunctionId& id = ids_.at(planned);
  if (id != not_yet_called) return id;
  auto [entry, actions, left_out] = unpack<PlannedFunction>(planned_functions_[planned]);
  id = entry.kind == trace::FunctionKind::event
           ? functions_.event(entry.pseudo, entry.symbol.substr(pseudo_name(entry.pseudo).size()))
           : functions_.add(std::move(entry));
  selection_.set_actions(id, actions);
  called_[id] = planned;
  for (const trace::LeftOut& omission : left_out) omissions_.add(omission);
  return id;
}

/// With the link-time address. Null if it is in no module.
std::pair<const ModuleMap*, uint64_t> BoardPlan::find_module(const CodeMap& code, uint64_t address) const {
  const LoadedMap* loaded =
      last_up_to(code.modules, address, [](const LoadedMap& each) { return each.addresses.begin; });
  if (!loaded || !loaded->addresses.contains(address)) return {};
  return {&modules_.at(loaded->module), address - loaded->bias};
}

std::string_view BoardPlan::name_at(const CodeMap& code, uint64_t address) const {
  const auto [module, offset] = find_module(code, address);
  const NamedAddress* named = module ? last_up_to(module->names, offset, &NamedAddress::address) : nullptr;
  if (!named || offset - named->address >= named->size) return "";
  return last_name_ = with_offset(named->name, offset - named->address);
}

/// -finstrument-functions says which function it is, and its exits come from sites that nobody has listed.
void BoardPlan::identify_by_start(const CodeMap& code, const abi::Message::Edge& message,
                                  const PlannedSite* site, Edge& edge) {
  const auto [module, address] = find_module(code, message.function);
  if (!module || !module->id) return;
  if (!site)
    edge = {.code = static_cast<CodeId>(message.site),
            .flags = drops_calls(selection_) ? uint32_t{may_be_dropped} : 0};
  const FunctionStart* start = item_at(module->starts, address);
  if (start) {
    edge.function = id_of(start->function);
  } else {
    const auto [known, is_new] = nameless_.try_emplace({*module->id, address});
    if (is_new) selection_.add_function(known->second = functions_.add({*module->id, address}), {});
    edge.function = known->second;
  }
  if (!site || !site->may_be_inlined) return;
  const bool is_own = start && start->is_plt_entry ? start->function == site->function
                                                   : static_cast<CodeId>(message.function) == site->code;
  if (!is_own) edge.flags |= inlined;
}

Edge BoardPlan::edge_for(const CodeMap& code, const abi::Message::Edge& message) {
  if (message.flags & abi::probe_call) return {.flags = undefined | probe};
  const bool is_cyg_exit = message.flags & (abi::cyg_leave | abi::cyg_leave_by_jump);
  const PlannedSite* site = is_cyg_exit ? nullptr : code.site_at(message.site);
  Edge edge = site ? edges_.at(site->edge) : Edge();
  edge.function = Edge::never;
  if (site) edge.code = site->code;
  if (message.function) identify_by_start(code, message, site, edge);
  if (edge.function == Edge::never && !site) return {};
  if (edge.function == Edge::never) edge.function = id_of(site->function);

  const auto [module, call] = find_module(code, message.return_address - 1);
  const uint64_t bias = message.return_address - 1 - call;
  if (module && module->thread_local_destroyer.contains(call)) edge.flags |= destroys_thread_local;
  const binary::AddressRange* caller = module ? range_around(module->functions, call) : nullptr;
  if (module && !caller) caller = range_around(module->unwind_ranges, call);
  edge.complete(message, caller ? caller->begin + bias : 0, caller ? caller->end + bias : 0);
  if (caller && module->id && functions_.wants_call_site(edge))
    edge.call_site = functions_.call_site(*module->id, call + 1);
  return edge;
}

} // namespace tracer::recorder::remote
