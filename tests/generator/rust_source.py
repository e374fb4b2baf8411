"""Writes a program in Rust."""
from pathlib import Path

from .model import Catch, Escape, Function, Locals, Program
from .source import Lines, Writer, named
from .values import STRUCTS, Scalar, Spelling, Type

PRELUDE = Path(__file__).parent / "support/prelude.rs"
ESCAPES = {Escape.THROW: "resume_unwind(Box::new(1));", Escape.EXIT_PROCESS: "exit_process();"}
LOCALS = {Locals.LARGE: "[0u8; 5000]", Locals.OVER_ALIGNED: "Aligned([0; 64])"}


class RustWriter(Writer):
    def spelling(self, scalar: Scalar) -> Spelling:
        return scalar.rust

    def type_name(self, type_: Type | None) -> str:
        return "()" if type_ is None else type_.rust.name if isinstance(type_, Scalar) else type_.name

    def struct_value(self, name: str, fields: dict[str, str]) -> str:
        return f"{name} {{ {', '.join(f'{field}: {value}' for field, value in fields.items())} }}"

    def mix(self, bits: str) -> str:
        return f"h = h * 31 + {bits} as u64;"

    def use_mixture(self) -> str:
        return "black_box(h);"

    def variable(self, name: str, type_: Type, value: str) -> str:
        return f"let {name}: {self.type_name(type_)} = {value};"

    def pointer_to(self, function: Function) -> str:
        parameters = ", ".join(map(self.type_name, function.parameters))
        return f"black_box({function.name} as unsafe fn({parameters}) -> {self.type_name(function.result)})"

    def loop(self, times: int) -> str:
        return f"for _ in 0..{times} {{"

    def catch(self, catch: Catch) -> Lines:
        yield from ["if let Err(payload) = catch_unwind(AssertUnwindSafe(|| {", *self.call(catch.call),
                    "})) {", "log_landing(frame);", *["resume_unwind(payload);"] * catch.rethrows, "}"]

    def guard(self, cleanup: Function) -> str:
        return f"let _guard = Guard {{ frame, cleanup: {cleanup.name} }};"

    def escape(self, escape: Escape) -> str:
        return ESCAPES[escape]

    def opening(self, function: Function) -> Lines:
        parameters = ", ".join(f"{name}: {self.type_name(type_)}" for name, type_ in named("p", function))
        abi = 'extern "C" ' * function.is_entry
        yield "#[inline(never)]"
        yield f"unsafe {abi}fn {function.name}({parameters}) -> {self.type_name(function.result)} {{"
        yield f"let mut h: u64 = black_box({function.number});"
        yield f'asm!("/* {function.name} */");'  # Keeps the function, and keeps it apart from equal ones.

    def locals(self, function: Function) -> Lines:
        yield f"let frame = log_enter({function.number});"
        if function.locals in LOCALS:
            yield from [f"let mut space = {LOCALS[function.locals]};", "black_box(&mut space);"]

    def file(self, program: Program, main: list[str]) -> Lines:
        yield PRELUDE.read_text()
        for struct in STRUCTS:
            members = ", ".join(f"{name}: {member.rust.name}" for name, member in struct.fields())
            yield f"struct {struct.name} {{ {members} }}"
        for function in program.functions:
            yield from self.definition(function)
        yield '#[inline(never)] unsafe extern "C" fn on_timer(_: i32) { count_tick(); }'
        yield from ["fn main() {", "unsafe {", *main, "}", "}"]
