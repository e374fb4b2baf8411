// `make test-capstone5` runs these again with Capstone 5, which numbers and describes some instructions anew.
#include "arch/arm/host/value_rules.h"
#include "arch/common/entry_patch.h"
#include "arch/x86_64/host/value_rules.h"

#include <doctest/doctest.h>
#include <elf.h>

namespace tracer::arch {
namespace {

using Code = std::vector<uint8_t>;

constexpr uint64_t code_address = 0x1000;

Code thumb_code(std::initializer_list<uint64_t> halves) {
  Assembler code(0);
  code.put16(halves);
  return code.take();
}

Code arm_code(std::initializer_list<uint64_t> words) {
  Assembler code(0);
  code.put32(words);
  return code.take();
}

Instruction decoded(InstructionSet&& isa, const Code& code, uint64_t address) {
  const auto instruction = isa.decode(code, address);
  REQUIRE(instruction);
  return instruction.value_or(Instruction());
}

Instruction decoded_thumb(std::initializer_list<uint64_t> halves) {
  return decoded(arm::Isa(), thumb_code(halves), code_address | thumb_bit);
}
Instruction decoded_arm(uint64_t word) { return decoded(arm::Isa(), arm_code({word}), code_address); }
Instruction decoded_x86(const Code& code) { return decoded(x86_64::Isa(), code, code_address); }
DataFlow flow_of_x86(const Code& code) { return x86_64::Rules().data_flow(code, decoded_x86(code)); }

bool is_sum(const Instruction& instruction, Register subject, Register base, int64_t offset) {
  if (instruction.operations.size() != 1) return false;
  const Operation& sum = instruction.operations[0];
  return sum.kind == Operation::add && sum.subject == subject && sum.base == base && sum.offset == offset;
}

TEST_CASE("an x86 instruction that is remembered is the same as one decoded afresh") {
  const auto parts = [](const Instruction& one) {
    std::vector<int64_t> offsets;
    for (const Operation& operation : one.operations) offsets.push_back(operation.offset);
    return std::tuple(one.address, one.size, one.flow, one.is_conditional, one.target, one.operand, one.reads,
                      one.writes, offsets);
  };
  // call, jne, short jne, call *slot, lea, push, cmp with a constant after the distance, mov
  const Code starts[] = {{0xe8},       {0x0f, 0x85},       {0x75},
                         {0xff, 0x15}, {0x48, 0x8d, 0x05}, {0xff, 0x35},
                         {0x83, 0x3d}, {0x48, 0x8b, 0x45}};
  x86_64::Isa isa;
  for (const uint8_t filler : Code{0x10, 0x10, 0xf0})
    for (Code code : starts) {
      code.resize(15, filler);
      const uint64_t address = code_address * filler;
      CHECK(parts(isa.decode(code, address).value_or(Instruction())) ==
            parts(decoded(x86_64::Isa(), code, address)));
      code.resize(1);
      CHECK_FALSE(isa.decode(code, address));
    }
}

/// A library that holds one function.
class OneFunction {
public:
  OneFunction(uint16_t machine, const Code& code, bool is_thumb = false)
      : image_(machine == EM_ARM ? image_of<Elf32_Ehdr, Elf32_Phdr>(ELFCLASS32, machine, code)
                                 : image_of<Elf64_Ehdr, Elf64_Phdr>(ELFCLASS64, machine, code)),
        file_(image_, "test"), function_{code_address, code.size(), "f", is_thumb} {}

  EntryPatch plan() const {
    const auto isa = InstructionSet::of(file_);
    CodeReader reader(file_, *isa);
    return plan_entry_patch(reader, *Patcher::of(file_), function_, function_.range().end);
  }

  /// What the thunk runs in the function's place, up to its jump back.
  Code moved_code() const {
    const EntryPatch patch = plan();
    REQUIRE(patch.refusal == "");
    const auto patcher = Patcher::of(file_);
    Assembler area(2 * code_address);
    REQUIRE(patcher->write_moved(area, {}, file_, patch.moved));
    Code code = area.take();
    code.resize(code.size() - patcher->jump_size());
    return code;
  }

private:
  template <typename Header, typename Segment>
  static Code image_of(uint8_t elf_class, uint16_t machine, const Code& code) {
    Header header{};
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = elf_class;
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_version = header.e_ident[EI_VERSION] = EV_CURRENT;
    header.e_type = ET_DYN;
    header.e_machine = machine;
    header.e_phoff = header.e_ehsize = sizeof(Header);
    header.e_phentsize = sizeof(Segment);
    header.e_phnum = 1;
    Segment segment{};
    segment.p_type = PT_LOAD;
    segment.p_flags = PF_R | PF_X;
    segment.p_filesz = segment.p_memsz = code_address + code.size();

    Code image(segment.p_filesz);
    std::memcpy(image.data(), &header, sizeof header);
    std::memcpy(&image[sizeof header], &segment, sizeof segment);
    std::memcpy(&image[code_address], code.data(), code.size());
    return image;
  }

  Code image_;
  binary::ElfFile file_;
  binary::Function function_;
};

TEST_CASE("every form of ARM's nop is one, and no other hint is") {
  CHECK(decoded_arm(0xe320f000).is_nop);
  CHECK(decoded_arm(0x0320f000).is_nop); // nopeq
  CHECK(decoded_arm(0xe1a00000).is_nop); // mov r0, r0
  CHECK(decoded_thumb({0xbf00}).is_nop);
  CHECK(decoded_thumb({0xf3af, 0x8000}).is_nop);
  CHECK(decoded_thumb({0x46c0}).is_nop);       // mov r8, r8
  CHECK_FALSE(decoded_arm(0xe320f001).is_nop); // yield
  CHECK_FALSE(decoded_thumb({0xbf20}).is_nop); // wfe
}

TEST_CASE("movs copies a register, and is no nop since it sets the flags") {
  CHECK(is_sum(decoded_thumb({0x0008}), arm::r0, arm::r1, 0));
  CHECK(is_sum(decoded_thumb({0xea5f, 0x0001}), arm::r0, arm::r1, 0));
  CHECK(is_sum(decoded_arm(0xe1b00001), arm::r0, arm::r1, 0));
  CHECK_FALSE(decoded_thumb({0x0000}).is_nop);
  CHECK_FALSE(decoded_arm(0xe1b00000).is_nop);
}

TEST_CASE("every udf is a trap") {
  for (uint64_t number = 0; number < 256; number++)
    CHECK(decoded_thumb({0xde00 | number}).flow == Flow::trap);
  CHECK(decoded_thumb({0xf7f0, 0xa000}).flow == Flow::trap);
  CHECK(decoded_arm(0xe7f000f0).flow == Flow::trap);
}

TEST_CASE("the branches of microcontrollers are not decoded") {
  CHECK_FALSE(arm::Isa().decode(thumb_code({0x473c}), code_address | thumb_bit)); // bxns r7
  CHECK_FALSE(arm::Isa().decode(thumb_code({0x47c4}), code_address | thumb_bit)); // blxns r8
  CHECK(decoded_thumb({0x4738}).destination_register() == arm::r7);               // bx r7
}

TEST_CASE("ud0, ud1 and ud2 are traps") {
  CHECK(decoded_x86({0x0f, 0xff, 0xc0}).flow == Flow::trap);
  CHECK(decoded_x86({0x0f, 0xb9, 0xc0}).flow == Flow::trap);
  CHECK(decoded_x86({0x67, 0x0f, 0xb9, 0x40, 0x02}).flow == Flow::trap); // As clang's -fsanitize-trap has it.
  CHECK(decoded_x86({0x0f, 0x0b}).flow == Flow::trap);
}

TEST_CASE("test writes to no register") {
  CHECK(decoded_x86({0xa8, 0x20}).writes == 0);
  CHECK(decoded_x86({0xa8, 0x20}).reads == set_of(x86_64::rax));
}

TEST_CASE("the instructions for protection keys use registers that they don't name") {
  using namespace x86_64;
  CHECK(decoded_x86({0x0f, 0x01, 0xee}).writes == set_of(rax, rdx));
  CHECK(decoded_x86({0x0f, 0x01, 0xef}).reads == set_of(rax, rcx, rdx));
}

TEST_CASE("rep ret is a plain return") {
  CHECK(decoded_x86({0xf3, 0xc3}).flow == Flow::ret);
  CHECK_FALSE(flow_of_x86({0xf3, 0xc3}).is_opaque);
  CHECK(flow_of_x86({0xf3, 0xaa}).is_opaque); // rep stosb
}

TEST_CASE("AVX-512 may overwrite any vector register") {
  CHECK(flow_of_x86({0x62, 0xf2, 0x7d, 0x48, 0x78, 0x18}).is_opaque); // vpbroadcastb zmm3, [rax]
  CHECK(flow_of_x86({0x62, 0xf1, 0x7c, 0x48, 0x10, 0x00}).is_opaque); // vmovups zmm0, [rax]
}

TEST_CASE("a move from a mask register overwrites a general one") {
  CHECK(bit(decoded_x86({0xc5, 0xfb, 0x93, 0xc9}).writes, x86_64::rcx)); // kmovd ecx, k1
}

TEST_CASE("the jump to a thunk may cover the padding after a short function") {
  CHECK(OneFunction(EM_ARM, thumb_code({0x4770, 0xbf00}), true).plan().refusal == ""); // bx lr; nop
  CHECK(OneFunction(EM_ARM, thumb_code({0x4770, 0xdef9}), true).plan().refusal == ""); // bx lr; udf
  CHECK(OneFunction(EM_ARM, thumb_code({0x4770, 0x2001}), true).plan().refusal != ""); // bx lr; movs r0, #1
  CHECK(OneFunction(EM_X86_64, {0x31, 0xc0, 0xc3, 0x0f, 0xb9, 0xc0}).plan().refusal == ""); // xor; ret; ud1
}

TEST_CASE("a thunk leaves out nops, and keeps what sets the flags") {
  CHECK(OneFunction(EM_ARM, arm_code({0xe320f000, 0xe12fff1e})).moved_code().empty());
  CHECK(OneFunction(EM_ARM, thumb_code({0xbf00, 0x0000, 0x4770}), true).moved_code() == thumb_code({0x0000}));
}

} // namespace
} // namespace tracer::arch
