"""A random program, before it is written in any language.

Each function keeps a hash of its arguments and of its callees' results. Its own calls' arguments, its result
and its branches all come from that hash, so one corrupted register changes the rest of the log.
"""
from dataclasses import dataclass, field
from enum import Enum, auto

from .values import Type


class Hazard(Enum):
    EXCEPTIONS = auto()
    JUMPS = auto()
    FIBERS = auto()
    SIGNALS = auto()
    TIMER = auto()
    THREADS = auto()
    FORK = auto()
    TAILS = auto()
    LIBRARY = auto()


class Escape(Enum):
    """A way to leave a function without returning. As a statement, it is taken about half of the time."""
    THROW = auto()
    LONGJMP = auto()
    SIGLONGJMP = auto()
    BUILTIN_LONGJMP = auto()  # Inline code: no library sees it.
    EXIT_THREAD = auto()
    EXIT_PROCESS = auto()


class Locals(Enum):
    NONE = auto()
    LARGE = auto()
    OVER_ALIGNED = auto()
    VARIABLE = auto()


@dataclass(eq=False)
class Function:
    number: int
    parameters: list[Type]
    result: Type | None
    body: list["Statement"] = field(default_factory=list)
    tail_call: "Call | None" = None
    locals: Locals = Locals.NONE
    is_entry: bool = False  # The support code calls it, with one int32_t.
    is_silent: bool = False  # Its callers log for it, so that it can be a true leaf, or a single jump.
    is_variadic: bool = False
    in_library: bool = False
    walks: bool = False  # Its hash takes in its callers, as an unwinder finds them.
    asks_for_caller: bool = False  # The same for the return address that a callee of it reads.
    recursion: int = 0  # If not 0, its first parameter counts down from this, and it calls itself.
    cost: int = 1  # An upper bound on the time of one call, in calls.

    @property
    def name(self) -> str:
        return f"f{self.number}"


@dataclass
class Call:
    callee: Function
    through_pointer: bool = False


@dataclass
class Repeat:
    times: int
    statement: "Statement"


@dataclass
class Catch:
    """Stops an exception or a jump that leaves `call`."""
    escape: Escape
    call: Call
    rethrows: bool = False


@dataclass
class Guarded:
    """A destructor calls `cleanup`, however `call` ends."""
    cleanup: Function
    call: Call


@dataclass
class Vfork:
    entry: Function


@dataclass
class Support:
    """Calls a function of support/support.h. `SEED` stands for a value from the hash."""
    name: str
    arguments: tuple[Function | int | bool | str, ...] = ()


SEED = "seed"
Statement = Call | Repeat | Catch | Guarded | Vfork | Support | Escape


@dataclass
class Program:
    functions: list[Function]  # Callees first. The last is the entry that `main` calls.
    has_timer: bool

    @property
    def has_library(self) -> bool:
        return any(function.in_library for function in self.functions)

    @property
    def exits_threads(self) -> bool:
        return any(Escape.EXIT_THREAD in function.body for function in self.functions)
