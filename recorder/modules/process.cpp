#include "recorder/modules/process.h"

#include "recorder/modules/open_calls.h"
#include "utils/error.h"
#include "utils/huge_pages.h"

#include <algorithm>

namespace tracer::recorder {

Process::Process(Host& host, Planner& planner, trace::Omissions& omissions, uint32_t slot, uint32_t pid,
                 const Process* parent)
    : TracedProcess(host.memory(), slot, pid), host_(host), planner_(planner), omissions_(omissions),
      space_(parent ? parent->space_ : planner.new_address_space()),
      entries_(parent ? parent->entries_ : RuntimeEntries{}) {
  if (CullPolicy* policy = planner.cull_policy()) hook_remover_.emplace(*policy, space_, planner.machine());
}

/// A file that can't be understood ends the tracing of this process, and not the recording.
void Process::take_message(const abi::Message& message) {
  try {
    take(message);
  } catch (const Error& error) {
    omissions_.add({"processes", 1, std::to_string(pid_), error.what(), ""});
    if (message.kind == abi::MessageKind::edge) return space_.skip_edge();
    if (message.kind == abi::MessageKind::forked || message.kind == abi::MessageKind::reused_edge)
      return; // It waits for no answer.
    patch_session_.stop();
    answer_ = {};
    answer_.add(abi::OrderKind::stop_tracing);
    send_answer();
  }
}

/// Names lie in no useful order, so reading one is the slowest part of a first call.
void Process::prefetch(const abi::Message::Edge& message) {
  const uint64_t site = message.site;
  const LoadedModule* loaded = space_.module_at(site);
  if (!loaded || !loaded->module->known_site(site - loaded->bias)) return;
  if (const auto function = loaded->module->file().function_at(site - loaded->bias))
    __builtin_prefetch(function->name.data());
}

void Process::take(const abi::Message& message) {
  switch (message.kind) {
  case abi::MessageKind::forked: return inherit(message.forked);
  case abi::MessageKind::edge:
    planner_.values().note_call(space_, message.edge.site);
    return space_.define_edge(message.edge);
  case abi::MessageKind::reused_edge:
    planner_.values().note_call(space_, message.edge.site);
    return space_.define_edge_again(message.edge);
  case abi::MessageKind::maps_text: return take_maps_text(message.maps_text);
  case abi::MessageKind::started: start(message.started); break;
  case abi::MessageKind::unknown_site: answer_with_site(message.unknown_site); break;
  case abi::MessageKind::unknown_program:
    planner_.values().order(answer_, space_, message.unknown_site.site);
    break;
  case abi::MessageKind::libraries_changed: refresh_modules(); break;
  case abi::MessageKind::libraries_opened:
    if (refresh_modules()) bind_hooks();
    break;
  case abi::MessageKind::fetch_orders:
    if (hook_remover_) hook_remover_->order_patches(answer_, host_.now());
    break;
  case abi::MessageKind::report: patch_session_.take_report(message.report); break;
  default: return;
  }
  send_answer();
}

void Process::start(const abi::Message::Started& started) {
  const std::vector<Mapping> mappings = host_.read_mappings(pid_);
  const auto session = std::ranges::find_if(
      mappings, [&](const Mapping& mapping) { return host_.memory().is_session(mapping); });
  if (session == mappings.end()) {
    // One that has given up waiting has counted itself.
    if (host_.memory().session().drops && !host_.time_seen_alive(pid_, pid_)) return;
    omissions_.add({"processes", 1, "", "its /proc/PID/maps can't be read from here",
                    "mount /proc, and run tracer in the same PID namespace"});
    return answer_.add(abi::OrderKind::stop_tracing);
  }
  if (planner_.is_emulated()) space_.set_emulated(session->addresses.begin - started.session_address);
  entries_ = {started.thunk_hook, started.detour_handler, started.injected_at,
              started.edge_count >= abi::first_injected_edge};
  while (space_.edges().size() < std::min(started.edge_count, abi::max_edges)) space_.skip_edge();
  update_modules(mappings);
  if (entries_.injected_at) {
    // Later ones are seen before they are relocated, which would undo the binding.
    for (LoadedModule& loaded : space_.modules()) loaded.has_cyg_hooks = !loaded.module->file().is_static();
    return bind_hooks();
  }
  for (LoadedModule& loaded : space_.modules()) {
    loaded.has_bound_hooks = loaded.has_stand_ins = true;
    order_sites(loaded);
  }
}

/// The parent may have loaded, unloaded or patched code since the fork, and the child may be gone already.
void Process::inherit(const abi::Message::Forked& fork) {
  if (!is_first_message_) return; // The channel is damaged, and open calls refer to the edges.
  answer_count_ = fork.answer_count;
  if (space_.rewind(fork)) return;
  // It gets no answer, so nothing that has gone can be ordered away.
  if (const std::vector<Mapping> mappings = host_.read_mappings(pid_); !mappings.empty())
    space_.update(pid_, mappings);
  // Its code is as its parent had patched it.
  for (LoadedModule& loaded : space_.modules()) loaded.is_planned = true;
  space_.number_loads();
}

void Process::take_maps_text(const abi::Message::MapsText& piece) {
  constexpr size_t max_size = 64 << 20;
  if (maps_text_.size() < max_size)
    maps_text_.append(piece.text, std::min<size_t>(piece.size, sizeof piece.text));
  has_maps_text_ = piece.size == 0;
}

/// Returns false if the process has to send its mappings first, and repeat its request.
bool Process::refresh_modules() {
  if (std::exchange(has_maps_text_, false)) {
    update_modules(parse_mappings(std::exchange(maps_text_, {})));
    return true;
  }
  const std::vector<Mapping> mappings = host_.read_mappings(pid_);
  if (mappings.empty()) answer_.add(abi::OrderKind::send_maps);
  update_modules(mappings);
  return !mappings.empty();
}

void Process::bind_hooks() {
  for (LoadedModule& loaded : space_.modules()) {
    if (std::exchange(loaded.has_bound_hooks, true)) continue;
    loaded.keeps_return_addresses =
        entries_.injected_at && loaded.module->is_traced() && space_.has_isolated_unwinder();
    for (const auto& [slot, binding] :
         entries_.injected_at
             ? space_.bindings_to_injected(loaded, planner_.stand_ins().runtime(), entries_.injected_at)
             : space_.hook_bindings(loaded))
      answer_.add(abi::OrderKind::bind_slot, {slot, 0},
                  {reinterpret_cast<const uint8_t*>(&binding), sizeof binding});
    order_sites(loaded);
  }
}

abi::Site Process::site_for_runtime(const LoadedModule& loaded, const arch::HookSite& site) {
  abi::Site placed{site.address + loaded.bias, site.recipe,
                   planner_.values().program_flag(*loaded.module, site),
                   planner_.functions().actions_of(loaded.module, site.function)};
  if (space_.lock_function(*loaded.module, site)) watch_as_lock(placed);
  if (loaded.keeps_return_addresses) placed.recipe.flags |= abi::entry_only;
  return placed;
}

/// All of them at once, so that no first call has to ask.
void Process::order_sites(LoadedModule& loaded) {
  if (loaded.has_sites) return;
  const std::span<const arch::HookSite> sites = loaded.module->sites();
  // Sites that may never run must leave room for thunks, and for those that do.
  size_t count = sites.size();
  for (LoadedModule& other : space_.modules()) count += other.has_sites ? other.module->sites().size() : 0;
  if (count > abi::site_capacity(binary::word_size_of(planner_.machine())) / 4 * 3) return;

  loaded.has_sites = true;
  space_.expect_edges(count + count / 4);
  std::vector<abi::Site> placed;
  reserve_large(placed, sites.size());
  for (const arch::HookSite& site : sites) {
    placed.push_back(site_for_runtime(loaded, site));
    // Such a function's hooks are also wherever it is inlined, so the runtime looks its actions up by its
    // address.
    if (const abi::SiteActions actions = placed.back().actions;
        site.hook == abi::Hook::cyg_profile && actions.has(abi::SiteActions::reads))
      placed.push_back({site.function + loaded.bias,
                        {.return_slot = {}, .frame_top = {}, .flags = abi::hidden},
                        0,
                        actions});
  }
  answer_.add_sites(placed);
  planner_.values().order_ahead(answer_, space_, placed);
}

void Process::update_modules(const std::vector<Mapping>& mappings) {
  if (mappings.empty()) return;
  for (const LoadedModule& gone : space_.update(pid_, mappings))
    answer_.forget_module(gone.addresses, gone.area);
  planner_.events().order_watches(answer_, space_);
  if (std::ranges::any_of(space_.modules(), [](const auto& loaded) { return loaded.module->is_traced(); }))
    for (const LoadedModule& loaded : space_.modules()) planner_.functions().module_id(loaded.module);
}

void Process::answer_with_site(const abi::Message::UnknownSite& request) {
  LoadedModule* loaded = space_.module_at(request.site);
  // The C library unloads some libraries of its own without telling, and none of those has hooks.
  if ((!loaded || !loaded->module->is_traced()) && !refresh_modules()) return;
  loaded = space_.module_at(request.site);

  if (loaded) order_sites(*loaded);
  const abi::Site site =
      loaded ? site_for_runtime(*loaded, loaded->module->site_at(request.site - loaded->bias, request.hook))
             : abi::Site{request.site, recipe_without_exit(planner_.machine()), 0,
                         planner_.functions().actions_of(nullptr, request.site)};
  answer_.add_sites({&site, 1});
  planner_.values().order_ahead(answer_, space_, {&site, 1});
}

std::vector<OpenCall> Process::find_open_calls(const StackCopy& stack) {
  return recorder::find_open_calls(stack, space_, planner_.functions(), planner_.machine());
}

void Process::send_answer() {
  patch_session_.start_next_module(entries_);
  if (!patch_session_.expects_report())
    for (const binary::AddressRange edges : space_.number_loads())
      answer_.add(abi::OrderKind::revive_edges, edges);
  const std::string page = answer_.take_page();
  space_.checkpoint(++answer_count_);
  send_page(page, !answer_.empty() || patch_session_.expects_report());
}

} // namespace tracer::recorder
