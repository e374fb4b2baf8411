"""The types of arguments and results."""
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Spelling:
    """One language's name for a type, and expressions with `{}` for their operand."""
    name: str
    make: str  # A value, from 64 random bits.
    logged: str = "{}"  # What the logging function takes.
    bits: str = "{}"  # An integer that depends on the value.


@dataclass(frozen=True)
class Scalar:
    logger: str
    c: Spelling
    rust: Spelling


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Scalar, ...]

    def fields(self) -> Iterator[tuple[str, Scalar]]:
        return zip("abcdef", self.members)


Type = Scalar | Struct


def _integer(signed: bool, width: int) -> Scalar:
    c, rust = (f"int{width}_t", f"i{width}") if signed else (f"uint{width}_t", f"u{width}")
    return Scalar("log_signed" if signed else "log_unsigned", Spelling(c, f"({c}){{}}"),
                  Spelling(rust, f"{{}} as {rust}", f"{{}} as {rust[0]}64"))


def _real(c: str, rust: str, width: int) -> Scalar:
    """Sixty-fourths, which are exact in binary and in six decimals."""
    return Scalar("log_real", Spelling(c, f"({c})(int{width}_t){{}} / 64", bits="(int32_t){}"),
                  Spelling(rust, f"{{}} as i{width} as {rust} / 64.0", "{} as f64", "{} as i32"))


I16, I32, I64 = (_integer(True, width) for width in (16, 32, 64))
U16, U32, U64 = (_integer(False, width) for width in (16, 32, 64))
F32, F64 = _real("float", "f32", 16), _real("double", "f64", 32)
BOOL = Scalar("log_unsigned", Spelling("bool", "({} & 1) != 0"), Spelling("bool", "{} & 1 != 0", "{} as u64"))
LETTER = Scalar("log_unsigned", Spelling("char", "(char)('a' + ({} & 15))"),
                Spelling("char", "(b'a' + ({} & 15) as u8) as char", "{} as u64"))
TEXT = Scalar("log_text", Spelling("const char*", "texts[{} & 3]", bits="{}[0]"),
              Spelling("&'static str", "TEXTS[({} & 3) as usize]", "{}.as_ptr()", "*{}.as_ptr()"))

STRUCTS = (Struct("Small", (I16, U16)), Struct("Pair", (I64, U64)), Struct("Mixed", (F64, I32)),
           Struct("Point", (F32, F32, F32)), Struct("Box4", (F64, F64, F64, F64)),
           Struct("Large", (I64, F64, U32, I64, I16)))
SCALARS = (I16, I32, I64, U16, U32, U64, F32, F64, BOOL, LETTER, TEXT)


def scalars_of(expression: str, type_: Type) -> list[tuple[str, Scalar]]:
    if isinstance(type_, Scalar):
        return [(expression, type_)]
    return [(f"{expression}.{name}", member) for name, member in type_.fields()]
