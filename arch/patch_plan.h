// Redirects a module's library calls and functions through thunks that call the hook. docs/patching.md shows
// the code before and after.
//
// A thunk calls the hook, which preserves every register except the flags, and then goes on as the original
// code did:
//
//             the call of the hook                                               return_slot  frame_top
//   x86-64    call *hook(%rip)                                                   rsp + 0      rsp + 8
//   ARM       push {ip, lr}; ldr ip, =hook; blx ip; pop {ip, lr}                 sp + 4       sp + 8
//   AArch64   stp x17, x30, [sp, #-16]!; ldr x17, =hook; blr x17; ldp x17, x30   sp + 8       sp + 16
//
// On ARM the thunk may be Thumb code, so the hook's return address may have the Thumb bit.
#pragma once

#include "abi/recipe.h"
#include "arch/detours.h"
#include "arch/plan_cache.h"
#include "arch/probe_arguments.h"
#include "binary/elf_file.h"

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

namespace tracer::arch {

/// A change to the module's code. Writes don't overlap, and each works without the others.
struct CodeWrite {
  uint64_t address = 0;             ///< At run time.
  std::vector<uint8_t> expected;    ///< If other bytes are there, such as a breakpoint, skip the write.
  std::vector<uint8_t> replacement; ///< Of the same size, which is at most `max_write_size`.
};

constexpr size_t max_write_size = 16;

/// One thunk's call of the hook.
struct ThunkSite {
  uint64_t address = 0; ///< Where the hook returns to, at run time and without the Thumb bit.
  abi::Recipe recipe;
  const binary::Import* import = nullptr; ///< What a library call calls. Null for a patched function.
  binary::Function function;              ///< The patched function, at its link-time address.
  uint32_t probe_distance = 0;            ///< For an SDT probe: how far back its `abi::Probe` is.
};

/// An SDT probe. Its addresses are link-time addresses.
struct ProbeRequest {
  uint64_t address = 0;
  uint64_t semaphore = 0;
  std::vector<ProbeArgument> arguments;
  abi::Label label = {};
};

/// Map the area and make it executable first. Then make the writes, and flush the instruction cache.
struct Patches {
  std::vector<uint8_t> area;     ///< Never written to at run time.
  std::vector<CodeWrite> writes; ///< Sorted by address.
  std::vector<ThunkSite> sites;  ///< Sorted by address.
  /// For each function with a detour, by its link-time address: where its original can be called.
  std::map<uint64_t, uint64_t> originals;
};

struct Refusal {
  binary::Function function;
  std::string_view reason; ///< As in "it replaces its own return address". Static text.
};

/// What to patch in one ELF file, which must outlive the plan. For one thread at a time.
class PatchPlan {
public:
  /// Fails if the file is for an unsupported machine.
  explicit PatchPlan(const binary::ElfFile& file);
  PatchPlan(const PatchPlan&);
  ~PatchPlan();

  /// `Backend::flags_for_reader`, for the function that an import leads to.
  using ReaderFlags = std::function<uint32_t(const binary::Import&)>;

  /// Hooks the calls of the imports that `is_shown` accepts, except those in special_functions.cpp that must
  /// be left alone. An import that looks at its caller, by that table or by `flags_for_reader`, is hooked
  /// either way, with `abi::hidden` if it is not shown. Call this at most once.
  void add_library_calls(const std::function<bool(const binary::Import&)>& is_shown,
                         const ReaderFlags& flags_for_reader = {});

  /// The imports that were to be shown, but whose PLT entries weren't found.
  std::vector<std::string_view> missed_library_calls() const;

  /// Has `add_functions` not count the hooks of -finstrument-functions.
  void do_without_cyg_hooks();

  /// Hooks the functions that `is_wanted` accepts, and returns those among them that can't be patched safely.
  /// It passes over fragments, start-up code, and functions that call a hook already. In a stripped file it
  /// offers nameless functions too. Call this at most once.
  std::vector<Refusal> add_functions(const std::function<bool(const binary::Function&)>& is_wanted,
                                     const PlanCache& cache = {});
  /// If the file has ThreadSanitizer's runtime, lets that have real return addresses for its reports.
  void add_sanitizer_entry();
  /// After `add_functions`. Returns false if the function can't be patched.
  bool add_detour(const WantedDetour& wanted);
  /// Has `add_probes` also hook these jumps of arch/common/stack_jumps.h. `add_functions` finds its own.
  void watch_jumps(std::span<const uint64_t> jumps);
  /// Hooks the probes, and raises their semaphores. Returns the indexes of those that have no room for a
  /// jump. Call this at most once, after all that hooks functions.
  std::vector<size_t> add_probes(std::span<const ProbeRequest> probes);
  size_t function_count() const;
  bool patches_function(uint64_t address) const;

  bool empty() const;
  /// The area as it would be at some fixed place. Its size is the same at any.
  std::vector<uint8_t> sample_area() const;
  uint64_t area_size() const { return sample_area().size(); }
  /// Every byte of the area must be within this distance of every byte of `anchor`.
  uint64_t max_distance() const;
  /// The link-time addresses that the area and the module reach each other at.
  binary::AddressRange anchor() const;

  /// `bias` is the run-time address minus the link-time address. `area_address` is a multiple of 16. Fails if
  /// the area is too far away.
  Patches emit(uint64_t bias, uint64_t area_address, uint64_t hook_address,
               uint64_t detour_handler = 0) const;

private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

} // namespace tracer::arch
