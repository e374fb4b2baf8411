// Starts the runtime in a process that it has been injected into: see abi/injection.h.
#include "libmcount/inject/start.h"

#include "libmcount/channel.h"
#include "libmcount/edges.h"
#include "libmcount/filter.h"
#include "libmcount/front_end.h"
#include "libmcount/inject/loader.h"
#include "libmcount/inject/signals.h"
#include "libmcount/inject/threads.h"
#include "libmcount/launches.h"
#include "libmcount/lifecycle.h"
#include "libmcount/patience.h"
#include "libmcount/preload/loaded_module.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"
#include "libmcount/windows.h"

#include <linux/mman.h>
#include <linux/prctl.h>

#pragma GCC visibility push(hidden)
extern "C" const char __start_tracer_reserve[], __bss_start[], _end[];
extern "C" const ElfW(Dyn) own_dynamic_section[] asm("_DYNAMIC");
extern "C" void tracer_detour();
#pragma GCC visibility pop

namespace tracer::runtime {

TRACER_LASTING abi::Injection tracer_injection;

namespace {

using Way = abi::Injection::Way;
using Stage = abi::Injection::State;

TRACER_LASTING bool is_relocated;
constinit front_end::ProcessFacts facts{};

/// It imports nothing, so each relocation only adds the runtime's address.
void relocate() {
#ifdef __arm__
  using Relocation = ElfW(Rel);
  constexpr long table_tag = DT_REL, size_tag = DT_RELSZ;
#else
  using Relocation = ElfW(Rela);
  constexpr long table_tag = DT_RELA, size_tag = DT_RELASZ;
#endif
  const uintptr_t bias = own_image().begin;
  Range table{bias, bias};
  for (const ElfW(Dyn)* entry = own_dynamic_section; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == table_tag) table.begin += entry->d_un.d_val;
    if (entry->d_tag == table_tag || entry->d_tag == size_tag) table.end += entry->d_un.d_val;
  }
  for (auto* next = reinterpret_cast<const Relocation*>(table.begin); address_of(next) < table.end; next++) {
    uintptr_t& word = *reinterpret_cast<uintptr_t*>(bias + next->r_offset);
#ifdef __arm__
    word += bias;
#else
    word = bias + next->r_addend;
#endif
  }
  is_relocated = true;
}

void make_zero(Range range, uintptr_t page) {
  const uintptr_t whole_pages = (range.begin + page - 1) & -page;
  __builtin_memset(reinterpret_cast<void*>(range.begin), 0, whole_pages - range.begin);
  syscall(SYS_munlock, whole_pages, range.end - whole_pages);
  syscall(SYS_madvise, whole_pages, range.end - whole_pages, MADV_DONTNEED);
}

/// Every other thread is stopped, and outside the runtime.
void forget_last_recording(uintptr_t page) {
  unmap_windows();
  make_zero({address_of(__bss_start), address_of(_end)}, page);
  make_zero({address_of(__start_tracer_reserve), address_of(tracer_stubs)}, page);
  make_zero({address_of(tracer_stubs) + 2 * uintptr_t{TRACER_POOL_SIZE}, own_image().end}, page);
}

bool join(const InitialStack& stack, const char* session_address) {
  facts.session_address = session_address;
  facts.page_size = stack.value(AT_PAGESZ);
  facts.hardware_capabilities = stack.value(AT_HWCAP);
  facts.main_stack_top = stack.value(AT_RANDOM);
  facts.clock_gettime = reinterpret_cast<ClockFunction*>(
      find_in_image(stack.value(AT_SYSINFO_EHDR), machine::vdso_clock_gettime));
  facts.detour_handler = address_of(tracer_detour);
  distrust_all_pages(); // Nothing tells us when the program unmaps one.
  return make_thread_table(facts.main_stack_top) && announce_early(Uninterrupted());
}

void run_agent(const InitialStack& stack, bool was_here_before) {
  if (was_here_before) forget_last_recording(stack.value(AT_PAGESZ));
  machine::start(stack.value(AT_HWCAP));
  make_edges_dormant();
  has_endless_patience = true;
  publish(tracer_injection.state, Stage::cleared);
  syscall(SYS_prctl, PR_SET_NAME, "tracer-agent");
  const bool has_joined = join(stack, tracer_injection.session_address);
  has_endless_patience = false;
  publish(tracer_injection.state, has_joined ? Stage::planned : Stage::failed);
  syscall(SYS_exit, 0);
}

} // namespace

/// Called by the entry point. Returns the program's own.
extern "C" uintptr_t tracer_start(uintptr_t* sp) {
  constexpr int cannot_run = 126;
  const bool was_here_before = is_relocated;
  if (!was_here_before) relocate();
  const InitialStack stack(sp);
  if (tracer_injection.way == Way::attached) run_agent(stack, was_here_before);

  const bool is_emulated = tracer_injection.way == Way::by_emulator;
  if (is_emulated && !load_program(stack.variable(abi::program_variable), stack))
    syscall(SYS_exit_group, cannot_run);
  if (join(stack, is_emulated ? stack.variable(abi::session_variable) : tracer_injection.session_address)) {
    settle_launch(reinterpret_cast<const char*>(stack.value(AT_EXECFN)));
    handle_request_signals();
  }
  tracer_injection.state = Stage::running;
  return stack.value(AT_ENTRY);
}

bool front_end::is_ready() { return load(tracer_injection.state) == Stage::running && find_thread_id(); }
front_end::ProcessFacts front_end::describe_process() { return facts; }
uintptr_t front_end::own_address() { return own_image().begin; }

void front_end::on_first_call(const ProcessLock& lock) {
  if (tracer_injection.way != Way::attached) return;
  // A call that is open already may be one of these, and only the recorder knows.
  for (uint32_t i = 1; i <= site_count(); i++)
    if (sites[i].actions.has(abi::SiteActions::filter | abi::SiteActions::sets_levels)) give_up_filtering();
  if (!tracer_injection.has_other_modules) return;
  ask({.kind = abi::MessageKind::libraries_changed, .report = {}}, lock);
  tracer_injection.has_other_modules = 0;
}

bool front_end::changes_code_itself() {
  return tracer_injection.way != Way::attached || load(tracer_injection.state) == Stage::running;
}

// It has no environment to pass on, no key for a thread's end, and no stand-ins for changes of mappings.
void front_end::on_session_joined() {}
void front_end::on_new_thread() {}
bool front_end::is_lasting(uintptr_t /*page*/) { return false; }
bool front_end::may_be_in_file(uintptr_t /*address*/) { return true; }
bool front_end::has_only_tried_filters() { return false; }
Range front_end::main_heap() { return {}; }
bool front_end::has_one_thread() { return false; }

} // namespace tracer::runtime
