"""Writes a program in C or C++. With -DLIBRARY, the same file is its shared library."""
from .model import Catch, Escape, Function, Locals, Program
from .source import Lines, Writer, named
from .values import STRUCTS, Scalar, Spelling, Type

SET_JUMP = {Escape.LONGJMP: ("jmp_buf target", "setjmp(target)"),
            Escape.SIGLONGJMP: ("sigjmp_buf target", "sigsetjmp(target, 1)"),
            Escape.BUILTIN_LONGJMP: ("void* target[5]", "__builtin_setjmp(target)")}
ESCAPES = {Escape.THROW: "throw 1;",
           Escape.LONGJMP: "longjmp(*(jmp_buf*)jump_target(), 1);",
           Escape.SIGLONGJMP: "siglongjmp(*(sigjmp_buf*)jump_target(), 1);",
           Escape.BUILTIN_LONGJMP: "__builtin_longjmp((void**)jump_target(), 1);",
           Escape.EXIT_THREAD: "exit_thread();",
           Escape.EXIT_PROCESS: "exit_process();"}
LOCALS = {Locals.LARGE: "char space[5000];",
          Locals.OVER_ALIGNED: "char space[64] __attribute__((aligned(64)));",
          Locals.VARIABLE: "char space[1 + frame % 300];"}


class CWriter(Writer):
    def spelling(self, scalar: Scalar) -> Spelling:
        return scalar.c

    def type_name(self, type_: Type | None) -> str:
        return "void" if type_ is None else type_.c.name if isinstance(type_, Scalar) else type_.name

    def struct_value(self, name: str, fields: dict[str, str]) -> str:
        return f"({name}){{{', '.join(fields.values())}}}"

    def mix(self, bits: str) -> str:
        return f"h = h * 31 + (uint64_t){bits};"

    def use_mixture(self) -> str:
        return '__asm__ volatile("" : : "r"((uint32_t)(h ^ h >> 32)));'

    def variable(self, name: str, type_: Type, value: str) -> str:
        return f"{self.type_name(type_)} {name} = {value};"

    def pointer_to(self, function: Function) -> str:
        return f"({{ __typeof__(&{function.name}) volatile pointer = {function.name}; pointer; }})"

    def loop(self, times: int) -> str:
        return f"for (int i = 0; i < {times}; i++) {{"

    def catch(self, catch: Catch) -> Lines:
        if catch.escape == Escape.THROW:
            yield from ["try {", *self.call(catch.call), "} catch (int) {", "log_landing(frame);",
                        *["throw;"] * catch.rethrows, "}"]
            return
        buffer, set_jump = SET_JUMP[catch.escape]
        yield from ["{", f"{buffer};", "void* outer = jump_target();", "set_jump_target(target);",
                    f"if ({set_jump} == 0) {{", *self.call(catch.call), "}",
                    "log_landing(frame);", "set_jump_target(outer);", "}"]

    def guard(self, cleanup: Function) -> str:
        return f"Guard guard{{frame, {cleanup.name}}};"

    def escape(self, escape: Escape) -> str:
        return ESCAPES[escape]

    def prototype(self, function: Function) -> str:
        parameters = [f"{self.type_name(type_)} {name}" for name, type_ in named("p", function)]
        listed = ", ".join(parameters + ["..."] * function.is_variadic) or "void"
        return f"TRACED {self.type_name(function.result)} {function.name}({listed})"

    def opening(self, function: Function) -> Lines:
        yield f"{self.prototype(function)} {{"
        yield f"uint64_t h = {function.number};"
        yield '__asm__ volatile("");'  # Even a call with no effect must be made.
        if function.is_variadic:
            yield from ["va_list more;", f"va_start(more, p{len(function.parameters) - 1});",
                        self.mix("va_arg(more, int)"), "va_end(more);"]

    def locals(self, function: Function) -> Lines:
        yield f"uint32_t frame = log_enter({function.number});"
        if function.locals in LOCALS:
            yield from [LOCALS[function.locals], "KEEP(space);"]
        yield from [self.mix("hash_of_callers()")] * function.walks
        yield from [self.mix("place_of_caller()")] * function.asks_for_caller

    def file(self, program: Program, main: list[str]) -> Lines:
        yield '#include "prelude.h"'
        for struct in STRUCTS:
            members = " ".join(f"{member.c.name} {name};" for name, member in struct.fields())
            yield f"typedef struct {{ {members} }} {struct.name};"
        yield from (f"{self.prototype(function)};" for function in program.functions)
        for in_library, directive in ((True, "#ifdef LIBRARY"), (False, "#else")):
            yield directive
            for function in program.functions:
                yield from self.definition(function) if function.in_library == in_library else []
        yield "TRACED void on_timer(int32_t number) { count_tick(); }"
        yield from ["int main(void) {", *main, "return 0;", "}", "#endif"]
