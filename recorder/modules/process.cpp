#include "recorder/modules/process.h"

#include "recorder/modules/values.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

/// For a hook that is called from code that we can't read. Registers go by their DWARF numbers.
abi::Recipe recipe_without_exit(binary::Machine machine) {
  const uint32_t stack_pointer = binary::describe(machine).stack_pointer;
  return {{0, stack_pointer}, {0, stack_pointer}, abi::entry_only};
}

} // namespace

Process::Process(Context& context, uint32_t slot, uint32_t pid, const Process* parent)
    : context_(context), slot_(slot), pid_(pid), channel_(context.memory.slot(slot).channel),
      space_(parent ? parent->space_ : AddressSpace(context.catalog, context.machine)),
      thunk_hook_(parent ? parent->thunk_hook_ : 0) {}

std::vector<abi::Message::Thread> Process::serve() {
  std::vector<abi::Message::Thread> threads;
  const uint32_t waiting = std::min(load_acquire(channel_.sent) - received_, abi::Channel::message_capacity);
  for (uint32_t i = 0; i < waiting; i++) {
    const abi::Message message = channel_.messages[received_++ % abi::Channel::message_capacity];
    if (message.kind == abi::MessageKind::thread)
      threads.push_back(message.thread);
    else
      take_or_give_up(message);
  }
  if (culling_.has_new_work(context_, space_)) store_release(channel_.has_news, 1U);
  if (waiting == 0) return threads;
  const uint32_t unread = load_acquire(channel_.sent) - channel_.received;
  store_release(channel_.received, received_);
  if (unread >= abi::Channel::message_capacity / 2) wake(channel_.received);
  return threads;
}

/// A file that can't be understood costs its process's trace, and no more.
void Process::take_or_give_up(const abi::Message& message) {
  try {
    take(message);
  } catch (const Error& error) {
    context_.omissions.add({"processes", 1, std::to_string(pid_), error.what(), ""});
    // Later edges must keep their numbers.
    if (message.kind == abi::MessageKind::edge)
      return space_.keep_edges(static_cast<uint32_t>(edges().size()) + 1);
    plan_.reset();
    for (LoadedModule& loaded : space_.modules()) loaded.is_planned = true;
    answer_ = {};
    answer_.add(abi::OrderKind::stop_tracing);
    send_answer();
  }
}

void Process::take(const abi::Message& message) {
  switch (message.kind) {
  case abi::MessageKind::forked: return space_.keep_edges(message.forked.edge_count);
  case abi::MessageKind::edge: return space_.define_edge(message.edge);
  case abi::MessageKind::started: start(message.started); break;
  case abi::MessageKind::unknown_site: answer_with_sites(message.unknown_site); break;
  case abi::MessageKind::unknown_program:
    answer_.add(abi::OrderKind::set_program, {message.unknown_site.site, 0},
                as_bytes(context_.values.program_for(space_, message.unknown_site.site)));
    break;
  case abi::MessageKind::libraries_changed: update_modules(context_.host.read_mappings(pid_)); break;
  case abi::MessageKind::news: culling_.order_patches(context_, space_, answer_); break;
  case abi::MessageKind::report: take_report(message.report); break;
  default: return;
  }
  if (message.kind == abi::MessageKind::unknown_site || message.kind == abi::MessageKind::unknown_program)
    answer_times_.emplace(message.unknown_site.tid, context_.host.now());
  send_answer();
}

bool Process::was_waiting_for_answer(uint32_t tid, uint64_t start, uint64_t end) {
  const auto after = answer_times_.upper_bound({tid, end});
  const bool was_waiting = answer_times_.lower_bound({tid, start}) != after;
  answer_times_.erase(answer_times_.lower_bound({tid, 0}), after);
  return was_waiting;
}

void Process::start(const abi::Message::Started& started) {
  const std::vector<Mapping> mappings = context_.host.read_mappings(pid_);
  const auto session = std::ranges::find_if(mappings, [&](const Mapping& mapping) {
    return mapping.path.starts_with("/SYSV") && mapping.inode == static_cast<uint64_t>(context_.memory.id());
  });
  if (session == mappings.end()) {
    context_.omissions.add({"processes", 1, "", "its /proc/PID/maps can't be read from here",
                            "mount /proc, and run tracer in the same PID namespace"});
    return answer_.add(abi::OrderKind::stop_tracing);
  }
  if (context_.is_emulated) space_.set_emulated(session->addresses.begin - started.session_address);
  thunk_hook_ = started.thunk_hook;
  update_modules(mappings);
}

void Process::update_modules(const std::vector<Mapping>& mappings) {
  if (mappings.empty()) return;
  for (const LoadedModule& gone : space_.update(pid_, mappings)) {
    answer_.add(abi::OrderKind::forget, gone.addresses);
    if (gone.area.size() == 0) continue;
    answer_.add(abi::OrderKind::forget, gone.area);
    answer_.add(abi::OrderKind::unmap_area, gone.area);
  }
  if (std::ranges::any_of(space_.modules(), [](const auto& loaded) { return loaded.module->is_traced(); }))
    for (const LoadedModule& loaded : space_.modules()) context_.catalog.module_id(loaded.module);
}

void Process::answer_with_sites(const abi::Message::UnknownSite& request) {
  const LoadedModule* loaded = space_.module_at(request.site);
  // The C library unloads some libraries of its own without telling, and none of those has hooks.
  if (!loaded || !loaded->module->is_traced()) update_modules(context_.host.read_mappings(pid_));
  loaded = space_.module_at(request.site);

  std::vector<abi::Site> sites;
  if (loaded)
    for (const arch::HookSite& site : loaded->module->sites_around(request.site - loaded->bias, request.hook))
      sites.push_back(
          {site.address + loaded->bias, site.recipe, context_.values.flag_for(*loaded->module, site)});
  else
    sites.push_back({request.site, recipe_without_exit(context_.machine)});
  answer_.add_sites(sites);
}

void Process::take_report(const abi::Message::Report& report) {
  if (patched_module_ >= space_.modules().size()) return;
  const std::string name(space_.modules()[patched_module_].module->file_name());
  if (report.failed_writes)
    context_.omissions.add({"patches", report.failed_writes, name,
                            "the code can't be written to, or differs from its file", ""});
  if (!plan_) return;
  if (report.area)
    apply_patches(report.area);
  else
    context_.omissions.add({"modules' patches", 1, name, "there is no free memory near it", ""});
  plan_.reset();
}

void Process::plan_next_patches() {
  for (LoadedModule& loaded : space_.modules()) {
    if (std::exchange(loaded.is_planned, true)) continue;
    plan_ = context_.patches.plan(*loaded.module, space_);
    if (!plan_) continue;
    patched_module_ = &loaded - space_.modules().data();
    const abi::AreaRequest request{plan_->area_size(), plan_->max_distance()};
    return answer_.add(abi::OrderKind::map_area,
                       {plan_->anchor().begin + loaded.bias, plan_->anchor().end + loaded.bias},
                       {reinterpret_cast<const uint8_t*>(&request), sizeof request});
  }
}

void Process::apply_patches(uint64_t area) {
  LoadedModule& loaded = space_.modules()[patched_module_];
  arch::Patches patches = plan_->emit(loaded.bias, area, thunk_hook_);
  std::vector<abi::Site> sites;
  sites.reserve(patches.sites.size());
  for (const arch::ThunkSite& site : patches.sites)
    sites.push_back({site.address, site.recipe, context_.values.flag_for(*loaded.module, site)});
  answer_.add_sites(sites);
  answer_.fill_area(area, patches.area);
  answer_.patch(patches.writes);
  awaits_patch_report_ = true;
  loaded.area = {area, area + patches.area.size()};
  loaded.area_code = std::make_shared<const std::vector<uint8_t>>(std::move(patches.area));
  loaded.thunks = std::make_shared<const std::vector<arch::ThunkSite>>(std::move(patches.sites));
}

/// An order for an area goes on a page of its own, so that the report which follows is about it.
void Process::send_answer() {
  if (answer_.empty()) plan_next_patches();
  const std::string page = answer_.take_page();
  std::ranges::copy(page, channel_.answer);
  channel_.answer_size = static_cast<uint32_t>(page.size());
  const auto is_planned = [](const LoadedModule& loaded) { return loaded.is_planned; };
  channel_.expects_report =
      !answer_.empty() || plan_ || awaits_patch_report_ || !std::ranges::all_of(space_.modules(), is_planned);
  if (answer_.empty()) awaits_patch_report_ = false;
  store_release(channel_.answers, channel_.answers + 1);
  wake(channel_.answers);
}

} // namespace tracer::recorder
