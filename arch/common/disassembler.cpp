#include "arch/common/disassembler.h"

#include "utils/error.h"

#include <capstone/capstone.h>

#include <mutex>

namespace tracer::arch {

Disassembler::Disassembler(Mode mode) {
  const cs_err error =
      mode == Mode::x86_64
          ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle_)
          : cs_open(CS_ARCH_ARM, mode == Mode::thumb ? CS_MODE_THUMB : CS_MODE_ARM, &handle_);
  if (error != CS_ERR_OK)
    fail("Capstone can't decode this machine's code ({}): use a build of it with x86 and ARM",
         cs_strerror(error));
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
  // Capstone 4 sorts a global table at its first x86 instruction, with no lock.
  static std::once_flag sorting;
  if (mode == Mode::x86_64) std::call_once(sorting, [this] { decode(as_bytes("\x55"), 0); });
}

Disassembler::~Disassembler() {
  cs_free(instruction_, 1);
  cs_close(&handle_);
}

const cs_insn* Disassembler::decode(Bytes code, uint64_t address) {
  const uint8_t* bytes = code.data();
  size_t size = code.size();
  return cs_disasm_iter(handle_, &bytes, &size, &address, instruction_) ? instruction_ : nullptr;
}

Disassembler::Access Disassembler::access() {
  static_assert(sizeof read_ == sizeof(cs_regs));
  uint8_t read_count = 0;
  uint8_t written_count = 0;
  cs_regs_access(handle_, instruction_, read_, &read_count, written_, &written_count);
  return {{read_, read_count}, {written_, written_count}};
}

} // namespace tracer::arch
