#include "recorder/remote/desk_planner.h"

#include "utils/error.h"

namespace tracer::recorder::remote {
namespace {

std::vector<uint32_t> settings_of(const abi::Session& session) {
  const auto* words = reinterpret_cast<const uint32_t*>(&session);
  return {words, words + offsetof(abi::Session, doorbell) / sizeof *words};
}

/// Only modules keep their ids from run to run here. The board sees to the rest.
std::shared_ptr<trace::Numbering> modules_of_earlier_runs(const RecordOptions& options) {
  if (!options.numbering) return nullptr;
  auto numbering = std::make_shared<trace::Numbering>();
  numbering->modules = options.numbering->modules;
  return numbering;
}

abi::Message::Edge edge_at(uint64_t site, uint64_t function, uint32_t flags) {
  abi::Message::Edge edge{};
  edge.site = site;
  edge.function = function;
  edge.flags = flags;
  return edge;
}

/// The addresses that stand for other modules' functions.
std::vector<uint64_t> plt_entries_of(const binary::ElfFile& file) {
  constexpr uint64_t alignment = 4;
  std::vector<uint64_t> entries;
  for (const binary::Section& section : file.sections())
    if (section.name.starts_with(".plt") && !section.bytes.empty())
      for (uint64_t address = section.addresses.begin; address < section.addresses.end; address += alignment)
        if (!function_behind_plt_entry(file, address).empty()) entries.push_back(address);
  return entries;
}

} // namespace

DeskPlanner::DeskPlanner(const Program& program, const RecordOptions& options, Host& board)
    : board_(board), session_before_(settings_of(memory_.session())),
      selection_(filters_for_recorder(options.filters)),
      writer_(
          [this](std::string_view bytes) {
            blocks_.add(bytes, [this](const trace::BlockHeader& header, std::string_view block) {
              trace::for_each_record(
                  trace::unpack_records(block.substr(header.size())),
                  [this](uint64_t type, std::string_view fields) { take_record(type, fields); });
            });
          },
          modules_of_earlier_runs(options)),
      planner_(program, options.plan_options(), board, selection_, writer_, omissions_) {
  if (is_kept(options)) planner_.values().plan_all_ahead();
  const std::vector<uint32_t> settings = settings_of(memory_.session());
  for (uint32_t i = 0; i < settings.size(); i++)
    if (settings[i] != session_before_[i]) session_words_.push_back({i, settings[i]});
}

void DeskPlanner::take_record(uint64_t type, std::string_view fields) {
  using trace::format::Layout;
  switch (type) {
  case Layout<trace::Function>::type:
  case Layout<trace::FunctionName>::type:
  case Layout<trace::CallSite>::type:
  case Layout<trace::Culled>::type: return; // The board writes these, with its own ids.
  case Layout<trace::LeftOut>::type:
    return news_.left_out.push_back(trace::get_fields<trace::LeftOut>(fields));
  default: news_.records.push_back({type, std::string(fields)});
  }
}

Process& DeskPlanner::process_for(const Backlog& backlog) {
  if (const auto known = processes_.find(backlog.process); known != processes_.end()) return *known->second;
  if (memory_.free_slots() == 0) memory_.add_slots();
  uint32_t slot = 0;
  while (memory_.session().owners[slot]) slot++;
  memory_.session().owners[slot] = backlog.pid | abi::owner_is_process;
  const auto parent = processes_.find(backlog.parent);
  auto process = std::make_unique<Process>(board_, planner_, omissions_, slot, backlog.pid,
                                           parent == processes_.end() ? nullptr : parent->second.get());
  return *(processes_[backlog.process] = std::move(process));
}

void DeskPlanner::pass_messages(Process& process, std::span<const abi::Message> messages) {
  abi::Channel& channel = memory_.slot(process.slot()).channel;
  for (const abi::Message& message : messages) {
    channel.has_orders = message.kind != abi::MessageKind::fetch_orders && channel.has_orders;
    channel.messages[channel.sent++ % abi::Channel::message_capacity] = message;
    process.serve();
    if (message.kind == abi::MessageKind::unknown_program)
      planner_.values().note_call(process.space(), message.unknown_site.site);
  }
}

Reply DeskPlanner::answer(const Question& question) {
  if (question.backlogs.empty()) fail("a question is about no process");
  if (CullPolicy* policy = planner_.cull_policy())
    for (const PlannedId function : question.to_cull)
      if (function < functions_sent_) policy->select(function);
  for (const Backlog& backlog : question.backlogs) pass_messages(process_for(backlog), backlog.messages);

  Process& process = process_for(question.backlogs.back());
  const abi::Channel& channel = memory_.slot(process.slot()).channel;
  Reply reply;
  reply.process = question.backlogs.back().process;
  reply.orders = as_text({channel.answer, channel.answer_size});
  reply.expects_report = channel.expects_report;
  reply.has_more_orders = channel.has_orders;
  follow_orders(process.space(), reply);
  map_modules(process.space(), reply);
  if (planner_.cull_policy())
    for (uint32_t edge = 0; edge < process.edges().size(); edge++)
      if (process.edges()[edge].flags & culled) reply.culled_edges.push_back(edge);

  reply.news = take_news();
  for (const uint32_t number : question.ended_processes)
    if (const auto ended = processes_.extract(number)) memory_.release(ended.mapped()->slot());
  return reply;
}

StackReply DeskPlanner::answer(const StackQuestion& question) {
  StackReply reply;
  if (const auto process = processes_.find(question.process); process != processes_.end())
    for (const StackCopy& stack : question.stacks)
      reply.open_calls[stack.tid] = process->second->find_open_calls(stack);
  reply.news = take_news();
  return reply;
}

void DeskPlanner::follow_orders(AddressSpace& space, Reply& reply) {
  for (ByteReader orders(as_bytes(reply.orders)); !orders.at_end();) {
    const auto order = orders.read<abi::Order>();
    ByteReader data(orders.bytes(order.size));
    orders.skip(-order.size % 8);
    if (order.kind == abi::OrderKind::forget) reply.forgotten.push_back({order.begin, order.end});
    if (order.kind != abi::OrderKind::add_sites) continue;
    std::vector<PlannedSite>& sites = reply.sites.emplace_back();
    while (!data.at_end())
      if (const auto site = data.read<abi::Site>(); !(site.recipe.flags & abi::hidden)) // That has no edges.
        sites.push_back(plan_site(space, site));
    std::ranges::sort(sites, {}, &PlannedSite::address);
  }
}

PlannedSite DeskPlanner::plan_site(AddressSpace& space, const abi::Site& site) {
  const LoadedModule* loaded = space.module_at(site.address);
  const arch::HookSite* hook = loaded ? loaded->module->known_site(site.address - loaded->bias) : nullptr;
  const bool is_cyg = hook && hook->hook == abi::Hook::cyg_profile;
  has_cyg_sites_ |= is_cyg;
  const bool has_no_exit = site.recipe.flags & abi::entry_only && !is_cyg;

  // What the planner tells at a first call is held back for the real one.
  const bool may_tell = has_no_exit || site.program;
  if (may_tell) writer_.flush();
  std::vector<trace::LeftOut> told_before = std::exchange(news_.left_out, {});
  Edge edge = space.identify(edge_at(site.address, 0, has_no_exit ? uint32_t{abi::no_exit} : 0));
  if (may_tell) {
    planner_.values().note_call(space, site.address);
    writer_.flush();
  }
  // A function that the board has had is called by another site now, so it is too late to hold anything back.
  std::ranges::move(
      news_.left_out,
      std::back_inserter(edge.function < functions_sent_ ? told_before : if_called_[edge.function]));
  news_.left_out = std::move(told_before);

  PlannedSite planned{site.address, std::exchange(edge.function, 0), std::exchange(edge.code, 0), 0,
                      is_cyg && hook->function_size};
  const auto [number, is_new] = edge_numbers_.try_emplace(pack(edge), edge_numbers_.size());
  if (is_new) news_.edges.push_back(edge);
  planned.edge = number->second;
  return planned;
}

void DeskPlanner::map_modules(AddressSpace& space, Reply& reply) {
  for (const LoadedModule& loaded : space.modules()) {
    SentMap& sent =
        maps_.try_emplace(loaded.module, SentMap{static_cast<uint32_t>(maps_.size())}).first->second;
    reply.modules.push_back(
        {sent.number, loaded.bias, loaded.addresses, loaded.area, loaded.device, loaded.inode});
    const MapParts parts{loaded.module->is_traced(), has_cyg_sites_, planner_.attachments().needs_names(),
                         planner_.functions().has_lock_calls(*loaded.module)};
    if (std::exchange(sent.parts, parts) == parts) continue;
    news_.modules.push_back(map_of(space, loaded, parts));
    news_.modules.back().number = sent.number;
  }
}

ModuleMap DeskPlanner::map_of(AddressSpace& space, const LoadedModule& loaded, const MapParts& parts) {
  Module& module = *loaded.module;
  const binary::ElfFile& file = module.file();
  ModuleMap map;
  map.thread_local_destroyer = thread_local_destroyer(module);
  if (parts.functions) {
    if (selection_.records_call_sites()) map.id = planner_.functions().module_id(&module);
    for (const binary::Function& function : file.functions()) map.functions.push_back(function.range());
    if (!describe(file.machine()).uses_exidx)
      std::ranges::copy_if(file.unwind_ranges(), std::back_inserter(map.unwind_ranges),
                           [&](binary::AddressRange range) {
                             const auto function = file.function_at(range.begin);
                             return !function || function->name.empty() || function->range() != range;
                           });
  }
  if (parts.starts) {
    map.id = planner_.functions().module_id(&module);
    const auto add_start = [&](uint64_t address, bool is_plt_entry) {
      const uint64_t start = address + loaded.bias;
      map.starts.push_back({address, space.identify(edge_at(start, start, 0)).function, is_plt_entry});
    };
    for (const binary::Function& function : file.functions()) add_start(function.address, false);
    for (const uint64_t entry : plt_entries_of(file)) add_start(entry, true);
    std::ranges::sort(map.starts, {}, &FunctionStart::address);
  }
  if (!parts.names && !parts.names_for_locks) return map;
  for (const binary::AddressRange range : module.named_addresses()) {
    // With filters, the function that takes a lock may be all that is known of its holder.
    const auto function =
        parts.names || selection_.is_active() ? std::nullopt : file.function_at(range.begin);
    if (!function || may_tell_kind_of_futex(function->name))
      map.names.push_back({range.begin, range.size(), std::string(module.name_at(range.begin))});
  }
  return map;
}

PlanNews DeskPlanner::take_news() {
  const FunctionRegistry& functions = planner_.functions();
  for (; functions_sent_ < functions.function_count() + functions.event_count(); functions_sent_++) {
    const PlannedId id = functions_sent_;
    PlannedFunction function{functions.entry(id), {}, std::move(if_called_[id])};
    FunctionTable::Entry& entry = function.entry;
    if (selection_.is_active()) function.actions = selection_.actions(id);
    if (entry.kind == trace::FunctionKind::ordinary && !entry.symbol.empty())
      symbols_[entry.module][entry.address] = {std::exchange(entry.symbol, {}), entry.size};
    news_.functions.push_back(pack(function));
  }
  if_called_.clear();
  const ValueAttachments& attachments = planner_.attachments();
  while (programs_sent_ < attachments.program_count()) {
    programs_sent_++;
    news_.programs.push_back({attachments.values_of(programs_sent_), attachments.steps_of(programs_sent_)});
  }
  writer_.flush();
  return std::exchange(news_, {});
}

} // namespace tracer::recorder::remote
