#include "trace/catalog_builder.h"

#include "trace/decoding.h"
#include "trace/value_layouts.h"
#include "trace/wait_blocks.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::trace {
namespace {

using format::Layout;

template <typename Note>
void add_note(std::vector<Note>& notes, std::string_view fields) {
  if (notes.size() == format::max_notes) fail("there are more than {} notes", format::max_notes);
  notes.push_back(get_fields<Note>(fields));
}

} // namespace

void CatalogBuilder::add_records(std::string_view bytes) {
  for_each_record(bytes, [this](uint64_t type, std::string_view fields) { add_record(type, fields); });
}

void CatalogBuilder::add_record(uint64_t type, std::string_view fields) {
  switch (type) {
  case Layout<Session>::type: add(get_fields<Session>(fields)); break;
  case Layout<SessionEnd>::type: catalog_.end = get_fields<SessionEnd>(fields); break;
  case Layout<Function>::type: add(get_fields<Function>(fields)); break;
  case Layout<FunctionName>::type: add(get_fields<FunctionName>(fields)); break;
  case Layout<Thread>::type: add(get_fields<Thread>(fields)); break;
  case Layout<LeftOut>::type: add_note(catalog_.left_out, fields); break;
  case Layout<ProcessEnd>::type: add_note(catalog_.process_ends, fields); break;
  case Layout<Property>::type: add_note(catalog_.properties, fields); break;
  case Layout<Culled>::type: add_note(catalog_.culled, fields); break;
  case Layout<CallCost>::type: catalog_.call_cost = get_fields<CallCost>(fields); break;
  case Layout<ValueType>::type: value_layouts().add(get_fields<ValueType>(fields)); break;
  case Layout<ValueLayout>::type:
  case Layout<LaterValueLayout>::type: value_layouts().add(get_fields<ValueLayout>(fields)); break;
  case Layout<CallSite>::type: {
    const auto site = get_fields<CallSite>(fields);
    slot(catalog_.call_sites, site.id) = site;
    break;
  }
  case Layout<Heartbeat>::type: add(get_fields<Heartbeat>(fields)); break;
  case Layout<Module>::type: {
    const auto module = get_fields<Module>(fields);
    slot(catalog_.modules, module.id) = module;
    break;
  }
  default: break; // From a later release.
  }
}

ValueLayouts& CatalogBuilder::value_layouts() {
  if (!value_layouts_) catalog_.value_layouts = value_layouts_ = std::make_shared<ValueLayouts>();
  return *value_layouts_;
}

/// Ids are dense, so a gap in them is an error unless damaged bytes could have held the missing records.
template <typename Item>
Item& CatalogBuilder::slot(std::vector<Item>& table, uint32_t id) {
  if (id < table.size()) return table[id];
  constexpr uint64_t most_ids_per_byte = 8;
  const uint64_t missing = missing_ids_ + (id - table.size());
  if (id >= format::max_ids || missing > index_.damage.bytes() * most_ids_per_byte)
    fail("the id {} is out of range", id);
  missing_ids_ = missing;
  table.resize(size_t{id} + 1);
  return table.back();
}

/// Each starts a run.
void CatalogBuilder::add(Session session) {
  if (catalog_.run_starts.size() == format::max_notes) fail("there are more than {} runs", format::max_notes);
  if (catalog_.run_starts.empty()) catalog_.session = std::move(session);
  catalog_.run_starts.push_back(static_cast<ThreadId>(catalog_.threads.size()));
  catalog_.end.reset();
}

void CatalogBuilder::add(const Function& function) {
  FunctionInfo& info = slot(catalog_.functions, function.id);
  info.module = function.module;
  info.address = function.address;
  info.kind = function.kind;
}

void CatalogBuilder::add(FunctionName name) {
  FunctionInfo& info = slot(catalog_.functions, name.id);
  if (!name.symbol.empty()) info.symbol = std::move(name.symbol);
  if (!name.library.empty()) info.library = std::move(name.library);
  if (name.size != 0) info.size = name.size;
  if (!name.source_file.empty()) {
    info.source_file = std::move(name.source_file);
    info.source_line = name.source_line;
  }
}

void CatalogBuilder::add(Thread thread) {
  const ThreadId index = thread.id = thread_index(thread.id);
  static_cast<Thread&>(catalog_.threads[index]) = std::move(thread);
}

void CatalogBuilder::add(Heartbeat heartbeat) {
  if (heartbeat.time > format::max_time) fail("a heartbeat's time is out of range");
  index_.last_heartbeat = std::max(index_.last_heartbeat, heartbeat.time);
}

ThreadId CatalogBuilder::thread_index(ThreadId id_in_file) {
  const auto next = static_cast<ThreadId>(catalog_.threads.size());
  if (next == format::max_ids && !thread_indexes_.contains(id_in_file))
    fail("there are more than {} threads", next);
  const auto [entry, is_new] = thread_indexes_.try_emplace(id_in_file, next);
  if (is_new) {
    catalog_.threads.emplace_back().id = next;
    index_.chunks.emplace_back();
  }
  return entry->second;
}

void CatalogBuilder::add_chunk(const ChunkPlace& chunk) {
  const format::ChunkSummary& summary = chunk.summary;
  if (summary.events > format::max_chunk_events || summary.calls > summary.events ||
      summary.start > format::max_time || summary.span > format::max_time - summary.start)
    fail("a chunk's summary is out of range");
  const ThreadId index = thread_index(summary.thread);
  ThreadInfo& thread = catalog_.threads[index];
  if (summary.start < thread.last_time) fail("a chunk starts before the previous one ends");
  if (index_.chunks[index].empty()) thread.first_time = summary.start;
  thread.last_time = chunk.end_time();
  thread.calls += summary.calls;
  index_.chunks[index].push_back(chunk);
}

void CatalogBuilder::finish() {
  const auto recorded_modules = static_cast<ModuleId>(catalog_.modules.size());
  const auto is_kernels = [](const FunctionInfo& function) { return function.kind >= FunctionKind::kernel; };
  if (std::ranges::any_of(catalog_.functions, is_kernels))
    catalog_.modules.push_back({recorded_modules, kernel_module, ""});
  const auto unknown_module = static_cast<ModuleId>(catalog_.modules.size());
  catalog_.modules.push_back({unknown_module, "", ""});
  catalog_.functions.emplace_back().module = unknown_module;
  for (FunctionInfo& function : catalog_.functions) {
    const bool has_module = function.kind != FunctionKind::event && function.module < recorded_modules;
    if (!has_module) function.module = unknown_module;
    if (is_kernels(function)) function.module = recorded_modules;
    if (function.kind == FunctionKind::event) function.pseudo = pseudo_kind_named(function.symbol);
  }
  const auto unknown_function = static_cast<FunctionId>(catalog_.functions.size() - 1);
  for (Culled& culled : catalog_.culled) culled.function = std::min(culled.function, unknown_function);
  for (CallSite& site : catalog_.call_sites) site.module = std::min(site.module, unknown_module);
  catalog_.first_time = UINT64_MAX;
  for (const ThreadInfo& thread : catalog_.threads) {
    if (index_.chunks[thread.id].empty()) continue;
    catalog_.first_time = std::min(catalog_.first_time, thread.first_time);
    catalog_.last_time = std::max(catalog_.last_time, thread.last_time);
  }
  if (!catalog_.end) catalog_.last_time = std::max(catalog_.last_time, index_.last_heartbeat);
  catalog_.first_time = std::min(catalog_.first_time, catalog_.last_time);
  if (catalog_.waits) catalog_.waits->set_thread_ids(std::move(thread_indexes_));
}

} // namespace tracer::trace
