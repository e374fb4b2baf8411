#include "recorder/modules/open_calls.h"

#include "arch/frame_layout.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstring>

namespace tracer::recorder {
namespace {

constexpr size_t most_frames = 2048;

struct StackFrame {
  uint64_t pc;  ///< In its function: the call instruction, in all but the innermost.
  uint64_t top; ///< The sp that it will return with.
};

std::optional<uint64_t> word_in(const StackCopy& stack, uint64_t address, uint32_t size) {
  if (address < stack.sp || address - stack.sp + size > stack.bytes.size()) return std::nullopt;
  uint64_t word = 0;
  std::memcpy(&word, stack.bytes.data() + (address - stack.sp), size);
  return word;
}

/// libdw does it by .eh_frame.
class TableUnwinder {
public:
  TableUnwinder(const StackCopy& stack, const AddressSpace& space, binary::Machine machine)
      : stack_(stack), space_(space), machine_(machine) {}

  std::vector<StackFrame> run() {
    static const Dwfl_Callbacks file_callbacks{find_elf, [](auto...) { return -1; }, nullptr, nullptr};
    static const Dwfl_Thread_Callbacks thread_callbacks{next_thread,   nullptr, read_word,
                                                        set_registers, nullptr, nullptr};
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&file_callbacks), dwfl_end);
    for (const LoadedModule& loaded : space_.modules()) {
      void** data = nullptr;
      if (Dwfl_Module* module = dwfl_report_module(session.get(), loaded.module->path().c_str(),
                                                   loaded.addresses.begin, loaded.addresses.end))
        dwfl_module_info(module, &data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
      if (data) *data = loaded.module;
    }
    dwfl_report_end(session.get(), nullptr, nullptr);
    if (dwfl_attach_state(session.get(), nullptr, 1, &thread_callbacks, this))
      dwfl_getthread_frames(session.get(), 1, take_frame, this);
    if (!frames_.empty()) frames_.pop_back(); // Nothing shows its top.
    return std::move(frames_);
  }

private:
  static TableUnwinder& of(void* self) { return *static_cast<TableUnwinder*>(self); }

  /// AArch64's PLT has no unwind entries. It makes no frame either, so a walk can start at the call.
  uint64_t first_pc() const {
    constexpr size_t link_register = 30;
    const LoadedModule* loaded = space_.module_at(stack_.pc);
    const binary::Section* plt = loaded ? loaded->module->file().section(".plt") : nullptr;
    const bool is_in_plt = plt && plt->addresses.contains(stack_.pc - loaded->bias);
    const bool has_link = machine_ == binary::Machine::aarch64 && stack_.registers.size() > link_register;
    return is_in_plt && has_link ? stack_.registers[link_register] - 4 : stack_.pc;
  }

  static int find_elf(Dwfl_Module*, void** module, const char*, Dwarf_Addr, char**, Elf** elf) {
    const Bytes image = static_cast<Module*>(*module)->file().image();
    *elf = elf_memory(reinterpret_cast<char*>(const_cast<uint8_t*>(image.data())), image.size());
    return -1;
  }

  static pid_t next_thread(Dwfl*, void* self, void** thread) { return std::exchange(*thread, self) ? 0 : 1; }

  static bool read_word(Dwfl*, Dwarf_Addr address, Dwarf_Word* result, void* self) {
    const std::optional<uint64_t> word = word_in(of(self).stack_, address, sizeof *result);
    *result = word.value_or(0);
    return word.has_value();
  }

  static bool set_registers(Dwfl_Thread* thread, void* self) {
    const StackCopy& stack = of(self).stack_;
    dwfl_thread_state_register_pc(thread, of(self).first_pc());
    return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(stack.registers.size()),
                                       stack.registers.data());
  }

  static int take_frame(Dwfl_Frame* frame, void* self) {
    constexpr uint64_t without_signature = (uint64_t{1} << 48) - 1;
    std::vector<StackFrame>& frames = of(self).frames_;
    Dwarf_Addr pc = 0;
    Dwarf_Word sp = 0;
    bool is_interrupted = false;
    if (!dwfl_frame_pc(frame, &pc, &is_interrupted) ||
        dwfl_frame_reg(frame, binary::describe(of(self).machine_).stack_pointer, &sp) != 0)
      return DWARF_CB_ABORT;
    if (!frames.empty()) frames.back().top = sp;
    frames.push_back({(pc & without_signature) - !is_interrupted, 0});
    return frames.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  const StackCopy& stack_;
  const AddressSpace& space_;
  binary::Machine machine_;
  std::vector<StackFrame> frames_;
};

/// On 32-bit ARM, C has no unwind tables. So this follows each function's code from its start.
std::vector<StackFrame> unwind_by_code(const StackCopy& stack, const AddressSpace& space) {
  constexpr size_t link_register = 14;
  std::vector<StackFrame> frames;
  for (uint64_t pc = stack.pc, sp = stack.sp; pc != 0 && frames.size() < most_frames;) {
    const uint64_t inside = (pc & ~uint64_t{1}) - !frames.empty();
    const LoadedModule* loaded = space.module_at(inside);
    const auto layout =
        loaded ? arch::find_frame_layout(loaded->module->file(), pc - loaded->bias, !frames.empty())
               : std::nullopt;
    if (!layout) break;
    const uint64_t top = sp + layout->size;
    const bool is_in_register = frames.empty() && stack.registers.size() > link_register;
    frames.push_back({inside, top});
    if (layout->return_slot)
      pc = word_in(stack, top - *layout->return_slot, 4).value_or(0);
    else
      pc = is_in_register ? stack.registers[link_register] : 0;
    sp = top;
  }
  return frames;
}

bool is_hooked(const LoadedModule& loaded, const binary::Function& function) {
  return loaded.module->has_hook_in(function) ||
         (loaded.thunks && std::ranges::any_of(*loaded.thunks, [&](const arch::ThunkSite& thunk) {
            return !thunk.import && thunk.function.address == function.address;
          }));
}

/// The one by which `caller` has got to this address in `provider`, if such calls are shown.
const binary::Import* import_leading_to(uint64_t address, const Module& provider,
                                        const LoadedModule& caller) {
  if (!caller.thunks || caller.module == &provider) return nullptr;
  for (const arch::ThunkSite& thunk : *caller.thunks)
    if (thunk.import && !(thunk.recipe.flags & abi::hidden))
      if (const auto function = provider.file().exported_function(thunk.import->name))
        if (function->range().contains(address)) return thunk.import;
  return nullptr;
}

} // namespace

std::vector<OpenCall> find_open_calls(const StackCopy& stack, const AddressSpace& space,
                                      FunctionRegistry& functions, binary::Machine machine) {
  std::vector<StackFrame> frames = binary::describe(machine).uses_exidx
                                       ? unwind_by_code(stack, space)
                                       : TableUnwinder(stack, space, machine).run();
  std::ranges::reverse(frames);
  std::vector<OpenCall> calls;
  const LoadedModule* caller = nullptr;
  for (const StackFrame& frame : frames) {
    const LoadedModule* loaded = space.module_at(frame.pc);
    const LoadedModule* calling = std::exchange(caller, loaded);
    if (!loaded) continue;
    const Module& module = *loaded->module;
    Edge edge{.flags = uint32_t{abi::no_exit} | has_known_frame};
    const auto function =
        module.is_traced() ? module.file().function_at(frame.pc - loaded->bias) : std::nullopt;
    if (function && is_hooked(*loaded, *function)) {
      edge.function = functions.function(&module, function->address);
      edge.code = static_cast<CodeId>(function->address + loaded->bias);
    } else if (const auto* import =
                   calling ? import_leading_to(frame.pc - loaded->bias, module, *calling) : nullptr) {
      edge.function = functions.library_call(*calling->module, *import, &module);
      edge.flags |= library_call;
    } else {
      continue;
    }
    // A signal handler may have a stack of its own, which could lie higher.
    if (!calls.empty() && frame.top > calls.back().sp) break;
    calls.push_back({edge, frame.top});
  }
  return calls;
}

} // namespace tracer::recorder
