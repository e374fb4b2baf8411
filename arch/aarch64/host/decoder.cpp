// Decodes by the encoding groups of the Arm Architecture Reference Manual. Capstone 4 stops at pointer
// authentication, atomics and SVE, while the groups say all that matters here about any instruction.
#include "arch/aarch64/host/isa.h"

namespace tracer::arch::aarch64 {
namespace {

class Translator {
public:
  Translator(uint32_t word, uint64_t address) : word_(word) {
    out_.address = address;
    out_.size = 4;
  }

  Instruction run() {
    if (signing_key(word_) != 0 || removes_signature())
      out_.append({Operation::sign, lr, sp, signing_key(word_)});
    else if (field(28, 26) == 0b100)
      translate_immediate();
    else if (field(28, 26) == 0b101)
      translate_control();
    else if (flag(27) && !flag(25))
      translate_memory();
    else if (field(27, 25) == 0b101)
      translate_register();
    else if (field(31, 16) == 0)
      out_.flow = Flow::trap;
    else
      translate_vector();
    return std::move(out_);
  }

private:
  uint32_t field(unsigned high, unsigned low) const { return bits(word_, high, low); }
  bool flag(unsigned index) const { return bit(word_, index); }
  int64_t signed_field(unsigned high, unsigned low) const {
    return static_cast<int64_t>(sign_extend(word_ >> low, high - low + 1));
  }
  /// The register in the five bits from `low` on, where 31 means the stack pointer or zero.
  Register or_sp(unsigned low) const { return static_cast<Register>(field(low + 4, low)); }
  Register or_zero(unsigned low) const { return or_sp(low) == sp ? no_register : or_sp(low); }

  void translate_immediate() {
    const bool is_wide = flag(31);
    switch (field(25, 23)) {
    case 0b000:
    case 0b001: // adr, adrp
      out_.operand = computed_address(word_, out_.address);
      return out_.append({Operation::add, or_zero(0), no_register, static_cast<int64_t>(*out_.operand)});
    case 0b010: { // add, sub
      const Register result = flag(29) ? or_zero(0) : or_sp(0);
      const int64_t amount = int64_t{field(21, 10)} << (flag(22) ? 12 : 0);
      if (is_wide) return out_.append({Operation::add, result, or_sp(5), flag(30) ? -amount : amount});
      return use(result, set_of(or_sp(5)));
    }
    case 0b011: return use(or_sp(0), set_of(or_sp(5)));                                     // addg, subg
    case 0b100: return use(field(30, 29) == 3 ? or_zero(0) : or_sp(0), set_of(or_zero(5))); // and, orr, eor
    case 0b101: { // movn, movz, movk
      const auto shift = static_cast<uint8_t>(16 * field(22, 21));
      if (field(30, 29) == 3)
        return out_.append({Operation::insert, or_zero(0), no_register, field(20, 5), shift});
      const uint64_t number = (uint64_t{field(20, 5)} << shift) ^ (flag(30) ? 0 : UINT64_MAX);
      return out_.append({Operation::add, or_zero(0), no_register,
                          static_cast<int64_t>(is_wide ? number : bits(number, 31, 0))});
    }
    default:
      return use(or_zero(0), set_of(or_zero(5), flag(23) ? or_zero(16) : no_register)); // bit fields, extr
    }
  }

  void translate_register() {
    const Operation::Kind kind = flag(30) ? Operation::subtract : Operation::add;
    if ((word_ & 0xffe0ffe0) == 0xaa0003e0)
      return out_.append({Operation::add, or_zero(0), or_zero(16)}); // mov
    if (field(28, 24) == 0b01011) {                                  // add, sub
      const bool is_extended = flag(21);
      const Register result = is_extended && !flag(29) ? or_sp(0) : or_zero(0);
      const Register left = is_extended ? or_sp(5) : or_zero(5);
      if (!flag(31) || field(15, 10) != (is_extended ? 0b011000 : 0))
        return use(result, set_of(left, or_zero(16)));
      const bool compares = result == no_register && flag(30);
      return out_.append({compares ? Operation::compare : kind, result, left, 0, 0, or_zero(16)});
    }
    if (field(28, 21) == 0b11010010)
      return use(no_register, set_of(or_zero(5), flag(11) ? no_register : or_zero(16))); // ccmp
    const bool has_one_source = field(30, 21) == 0b1011010110;
    const bool has_three_sources = field(28, 24) == 0b11011;
    use(or_zero(0), set_of(or_zero(5), has_one_source ? no_register : or_zero(16),
                           has_three_sources ? or_zero(10) : no_register));
  }

  /// Only those that write a general register matter.
  void translate_vector() {
    const bool converts = (word_ & 0x5f20fc00) == 0x1e200000 || (word_ & 0x5f200000) == 0x1e000000;
    const bool is_from_general = field(18, 17) == 0b01 || field(18, 16) == 0b111;
    const bool extracts = (word_ & 0xbfe0ec00) == 0x0e002c00; // smov, umov
    const bool counts = (word_ & 0xff20e000) == 0x0420e000;   // SVE: cntb, incb and the like
    if ((word_ & 0xffa0f000) == 0x04205000) return use(or_sp(0), set_of(or_sp(16))); // addvl, addpl
    if ((word_ & 0xfffff800) == 0x04bf5000 || (converts && !is_from_general) || extracts || counts)
      use(or_zero(0), 0);
  }

  void translate_control() {
    if (const auto distance = distance_field(word_)) {
      out_.target = out_.address + distance->read(word_);
      out_.is_conditional = distance->width != long_distance.width;
      out_.flow = !out_.is_conditional && flag(31) ? Flow::call : Flow::jump;
      out_.jumps_if_unequal = (word_ & 0xff00000f) == 0x54000001;
      if (field(29, 29) == 1) out_.reads = set_of(or_zero(0));
    } else if (field(31, 25) == 0b1101011) {
      const uint32_t kind = field(22, 21);
      out_.flow = kind == 1 ? Flow::call : kind == 2 ? Flow::ret : Flow::jump;
      const bool is_authenticated_return = kind == 2 && flag(11);
      // Other authenticated branches go through `temporary`, as they are no plain use of their register.
      out_.append({Operation::add, destination, is_authenticated_return ? Register{lr} : or_zero(5), 0, 0,
                   flag(11) && !is_authenticated_return ? temporary : no_register});
    } else if (field(31, 24) == 0xd4) {
      if (field(23, 21) == 0) return use(x0, registers_between(x0, x8)); // svc
      out_.flow = Flow::trap;
    } else if (field(31, 12) == 0xd5032) {
      translate_hint();
    } else if (flag(21)) { // mrs
      use(or_zero(0), 0);
    } else {
      use(no_register, set_of(or_zero(0)));
    }
  }

  bool removes_signature() const {
    return (word_ & ~0x40U) == 0xd50323bf ||           // autiasp, autibsp
           (word_ & ~0x400U) == 0xdac113fe ||          // autia or autib lr, sp
           word_ == 0xd50320ff || word_ == 0xdac143fe; // xpaclri; xpaci lr
  }

  void translate_hint() {
    out_.is_nop = word_ == nop;
    if (field(11, 8) == 3) use(lr, set_of(lr)); // paciaz and the like
  }

  void translate_memory() {
    const bool is_vector = flag(26);
    if (field(29, 27) == 0b011 && !flag(24)) { // ldr from a literal
      out_.operand = out_.address + static_cast<uint64_t>(4 * signed_field(23, 5));
      const bool is_prefetch = field(31, 30) == 3;
      out_.append({Operation::load, is_vector || is_prefetch ? no_register : or_zero(0), no_register,
                   static_cast<int64_t>(*out_.operand), static_cast<uint8_t>(field(31, 30) == 1 ? 8 : 4)});
    } else if (field(29, 27) == 0b101) {
      translate_pair();
    } else if (field(29, 27) == 0b111 && (flag(24) || !flag(21) || field(11, 10) == 0b10)) {
      translate_single();
    } else if (is_vector) { // structures
      use(flag(23) ? or_sp(5) : no_register, set_of(or_sp(5)));
    } else { // exclusives, atomics and the rest
      const bool is_exclusive = field(29, 27) == 0b001;
      const bool is_release = is_exclusive && field(23, 21) == 0b100;
      out_.reads = set_of(or_sp(5), or_zero(0), or_zero(16));
      if (!is_exclusive || (flag(22) && !(flag(23) && flag(21)))) out_.writes = set_of(or_zero(0));
      if (is_exclusive && !is_release) out_.writes |= set_of(or_zero(16), or_zero(10));
    }
  }

  void translate_pair() {
    const bool is_vector = flag(26);
    const auto size = static_cast<uint8_t>(4 << (is_vector ? field(31, 30) : field(31, 31)));
    address(size * signed_field(21, 15), field(24, 23) == 1, flag(23));
    access(flag(22), is_vector ? no_register : or_zero(0), 0, size);
    access(flag(22), is_vector ? no_register : or_zero(10), size, size);
  }

  void translate_single() {
    const bool is_vector = flag(26);
    const auto size = static_cast<uint8_t>(is_vector && flag(23) ? 16 : 1 << field(31, 30));
    if (flag(24)) {
      address(int64_t{size} * field(21, 10), false, false);
    } else if (flag(21)) {
      out_.reads |= set_of(or_zero(16));
      out_.append(
          {Operation::add, temporary, or_sp(5), 0, 0, field(15, 12) == 0b0110 ? or_zero(16) : temporary});
    } else {
      address(signed_field(20, 12), field(11, 10) == 1, flag(10));
    }
    const bool is_prefetch = !is_vector && size == 8 && flag(23);
    access(is_vector ? flag(22) : field(23, 22) != 0, is_vector || is_prefetch ? no_register : or_zero(0), 0,
           size);
  }

  void address(int64_t offset, bool is_post_indexed, bool writes_back) {
    out_.append({Operation::add, temporary, or_sp(5), is_post_indexed ? 0 : offset});
    if (writes_back) out_.append({Operation::add, or_sp(5), or_sp(5), offset});
  }

  void access(bool is_load, Register subject, int64_t offset, uint8_t size) {
    out_.append({is_load ? Operation::load : Operation::store, subject, temporary, offset, size});
  }

  void use(Register written, RegisterSet read) {
    out_.writes |= set_of(written);
    out_.reads |= read;
  }

  uint32_t word_;
  Instruction out_;
};

} // namespace

std::optional<Instruction> Isa::decode(Bytes code, uint64_t address) {
  if (code.size() < 4 || address % 4 != 0) return std::nullopt;
  return Translator(peek<uint32_t>(code, 0), address).run();
}

} // namespace tracer::arch::aarch64
