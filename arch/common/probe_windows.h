// Finds room for the jump to an SDT probe's thunk. On x86-64 and in Thumb code the probe's `nop` is too
// small, so its neighbours move with it: those after it, or if something jumps there, those before.
//
//   before                  after           thunk
//   mov %eax, %edi          jmp thunk       mov %eax, %edi
//   add $1, %ebx                            add $1, %ebx
//   nop                                     call the hook
//   label: ...              label: ...      jmp label
#pragma once

#include "arch/common/entry_patch.h"

namespace tracer::arch {

/// Whether one of the sorted `patches` moves the `nop` at this address.
bool moves_probe(std::span<const EntryPatch> patches, uint64_t nop);

/// The address of the `nop` at a probe's address, with the Thumb bit. Nothing if there is none.
std::optional<uint64_t> find_probe_nop(const binary::ElfFile& file, uint64_t address);

/// Returns sorted patches that move as many of the sorted `nops` as can be. They keep clear of `entries`,
/// whose own probes need none.
std::vector<EntryPatch> plan_probe_windows(const binary::ElfFile& file, InstructionSet& isa,
                                           const Patcher& patcher, std::span<const uint64_t> nops,
                                           std::span<const EntryPatch> entries);

/// The one among the sorted `patches` that overlaps the bytes from `begin` to `end`, or null.
const EntryPatch* patch_over(std::span<const EntryPatch> patches, uint64_t begin, uint64_t end);

} // namespace tracer::arch
