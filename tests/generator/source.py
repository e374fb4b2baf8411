"""Writes a program as text. What C and Rust spell alike is here, and the rest in c_source and rust_source."""
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from .model import Call, Catch, Escape, Function, Guarded, Program, Repeat, Statement, Support, Vfork
from .values import I32, Scalar, Spelling, Type, scalars_of

Lines = Iterator[str]
ROUNDS = 4


def indented(lines: Iterable[str]) -> str:
    text, depth = "", 0
    for line in lines:
        depth -= line.startswith("}")
        text += "  " * depth + line + "\n"
        depth += line.endswith("{")
    return text


class Writer(ABC):
    """In the text, `h` is the function's hash, `p0` its first parameter, and `a0` a call's first argument."""

    def __init__(self) -> None:
        self._salt = 0

    @abstractmethod
    def spelling(self, scalar: Scalar) -> Spelling: ...
    @abstractmethod
    def struct_value(self, name: str, fields: dict[str, str]) -> str: ...
    @abstractmethod
    def mix(self, bits: str) -> str: ...
    @abstractmethod
    def use_mixture(self) -> str: ...
    @abstractmethod
    def variable(self, name: str, type_: Type, value: str) -> str: ...
    @abstractmethod
    def pointer_to(self, function: Function) -> str: ...
    @abstractmethod
    def loop(self, times: int) -> str: ...
    @abstractmethod
    def catch(self, catch: Catch) -> Lines: ...
    @abstractmethod
    def guard(self, cleanup: Function) -> str: ...
    @abstractmethod
    def escape(self, escape: Escape) -> str: ...
    @abstractmethod
    def opening(self, function: Function) -> Lines: ...
    @abstractmethod
    def locals(self, function: Function) -> Lines: ...
    @abstractmethod
    def file(self, program: Program, main: list[str]) -> Lines: ...

    def random_bits(self) -> str:
        """Always with the same multiplier, since gcc spends long on each new one."""
        self._salt += 1
        product, turn = "h * 0x2545f4914f6cdd1d", 20 + self._salt % 29
        return f"(({product} >> {turn} | {product} << {64 - turn}) ^ {self._salt})"

    def value(self, type_: Type) -> str:
        if isinstance(type_, Scalar):
            return self.spelling(type_).make.format(self.random_bits())
        return self.struct_value(type_.name, {name: self.value(member) for name, member in type_.fields()})

    def logged(self, values: Iterable[tuple[str, Type]]) -> Lines:
        for name, type_ in values:
            for part, scalar in scalars_of(name, type_):
                yield f"{scalar.logger}({self.spelling(scalar).logged.format(part)});"

    def mixed(self, values: Iterable[tuple[str, Type]]) -> Lines:
        for name, type_ in values:
            for part, scalar in scalars_of(name, type_):
                yield self.mix(self.spelling(scalar).bits.format(part))

    def log_return(self, function: Function) -> Lines:
        yield "log_returning();"
        yield from self.logged(result_of(function))
        yield "log_return();"

    def invocation(self, call: Call, arguments: list[str]) -> str:
        callee = self.pointer_to(call.callee) if call.through_pointer else call.callee.name
        return f"{callee}({', '.join(arguments + ['7'] * call.callee.is_variadic)})"

    def call(self, call: Call, recursing: bool = False) -> Lines:
        callee = call.callee
        arguments = named("a", callee)
        values = [self.value(type_) for type_ in callee.parameters]
        if callee.recursion:
            values[0] = "p0 - 1" if recursing else str(callee.recursion)
        yield "{"
        yield from (self.variable(name, type_, value) for (name, type_), value in zip(arguments, values))
        if callee.is_silent:
            yield f"log_enter({callee.number});"
            yield from self.logged(arguments)
            yield from ["log_tail_call();"] if callee.tail_call else []
        invocation = self.invocation(call, [name for name, _ in arguments])
        yield self.variable("result", callee.result, invocation) if callee.result else f"{invocation};"
        yield from self.mixed(result_of(callee))
        if callee.is_silent and not callee.tail_call:
            yield from self.log_return(callee)
        yield self.mix("1")
        yield "}"

    def support_argument(self, argument: Function | int | bool | str) -> str:
        if isinstance(argument, Function):
            return argument.name
        return self.value(I32) if isinstance(argument, str) else str(argument).lower()

    def statement(self, statement: Statement) -> Lines:
        match statement:
            case Call():
                yield from self.call(statement)
            case Repeat(times, inner):
                yield from [self.loop(times), *self.statement(inner), self.mix("2"), "}"]
            case Catch():
                yield from self.catch(statement)
            case Guarded(cleanup, call):
                yield from ["{", self.guard(cleanup), *self.call(call), "}"]
            case Vfork(entry):
                yield from ["{", "int32_t pid = vfork();",
                            f"if (pid == 0) run_as_child({entry.name}, {self.value(I32)});",
                            "wait_for_child(pid);", "}"]
            case Support(name, arguments):
                yield f"{name}({', '.join(map(self.support_argument, arguments))});"
            case Escape():
                yield from [f"if (({self.random_bits()} & 1) == 0) {{", self.escape(statement), "}"]

    def body(self, function: Function) -> Lines:
        parameters = named("p", function)
        if function.is_silent and function.tail_call:
            yield f"return {self.invocation(function.tail_call, [name for name, _ in parameters])};"
            return
        if not function.is_silent:
            yield from self.locals(function)
            yield from self.logged(parameters)
        yield from self.mixed(parameters)
        if function.is_silent:
            yield self.use_mixture()  # A compiler needn't pass an argument that goes unused.
        if function.recursion:
            yield from ["if (p0 > 0) {", *self.call(Call(function), recursing=True), "}"]
        for statement in function.body:
            yield from self.statement(statement)
        if call := function.tail_call:
            yield "log_tail_call();"
            yield f"return {self.invocation(call, list(map(self.value, call.callee.parameters)))};"
            return
        if function.result:
            yield self.variable("result", function.result, self.value(function.result))
        if not function.is_silent:
            yield from self.log_return(function)
        if function.result:
            yield "return result;"

    def definition(self, function: Function) -> Lines:
        yield from [*self.opening(function), *self.body(function), "}", ""]

    def text(self, program: Program) -> str:
        main = ["begin_program();", *["start_timer(on_timer);"] * program.has_timer,
                *(f"{program.functions[-1].name}({seed});" for seed in range(ROUNDS)), "end_program();"]
        return indented(self.file(program, main))


def named(prefix: str, function: Function) -> list[tuple[str, Type]]:
    return [(f"{prefix}{index}", type_) for index, type_ in enumerate(function.parameters)]


def result_of(function: Function) -> list[tuple[str, Type]]:
    return [("result", function.result)] if function.result else []
