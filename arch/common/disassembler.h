#pragma once

#include "utils/byte_reader.h"

#include <cstddef>
#include <span>

struct cs_insn;

namespace tracer::arch {

/// One Capstone handle.
class Disassembler {
public:
  enum class Mode : uint8_t { x86_64, arm, thumb };

  /// Capstone's numbers of the registers that an instruction uses.
  struct Access {
    std::span<const uint16_t> read;
    std::span<const uint16_t> written;
  };

  explicit Disassembler(Mode mode);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  /// The first instruction with its details, or null. Valid until the next call.
  const cs_insn* decode(Bytes code, uint64_t address);
  /// Of the instruction just decoded. Capstone's tables have gaps, so this is a lower bound.
  Access access();

private:
  static constexpr size_t max_registers = 64;

  size_t handle_ = 0;
  cs_insn* instruction_ = nullptr;
  uint16_t read_[max_registers] = {};
  uint16_t written_[max_registers] = {};
};

} // namespace tracer::arch
