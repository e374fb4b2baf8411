"""Makes up a call graph from the top down, using each hazard only where it is defined behaviour."""
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from .model import (SEED, Call, Catch, Escape, Function, Guarded, Hazard, Locals, Program, Repeat, Statement,
                    Support, Vfork)
from .values import F32, F64, I32, I64, SCALARS, STRUCTS, Type

TASK_COST = 30  # Of starting a thread or a process, in calls.
MOST_COST = 3000
SIGNAL_NUMBERS = 20
JUMPS = (Escape.LONGJMP, Escape.SIGLONGJMP, Escape.BUILTIN_LONGJMP)
ANYWHERE = frozenset({Hazard.TAILS, Hazard.LIBRARY})


@dataclass(frozen=True)
class Context:
    """What a function may do, given everything that can be on the stack above it."""
    hazards: frozenset[Hazard]
    escape: Escape | None = None
    may_yield: bool = False

    def fresh(self, *without: Hazard, escape: Escape | None = None, may_yield: bool = False) -> "Context":
        return Context(self.hazards.difference(without), escape, may_yield)

    def only(self, *hazards: Hazard) -> "Context":
        return Context(self.hazards & ANYWHERE.union(hazards))


def cost(statement: Statement) -> int:
    match statement:
        case Call(callee) | Catch(call=Call(callee)):
            return callee.cost
        case Repeat(times, inner):
            return times * cost(inner)
        case Guarded(cleanup, call):
            return cleanup.cost + cost(call)
        case Vfork(entry) | Support("raise_signal" | "run_forked", (Function() as entry, *_)):
            return TASK_COST + entry.cost
        case Support(_, (Function() as entry, _, int(count), *_)):
            return count * (TASK_COST + entry.cost)
    return 1


def may_jump_unannounced(statement: Statement) -> bool:
    match statement:
        case Repeat(_, Catch(escape)):
            return escape == Escape.BUILTIN_LONGJMP
    return False


class Inventor:
    """`size` is about how many new functions a part of the program may add."""

    def __init__(self, random: Random, compiler: str) -> None:
        self.random = random
        self.compiler = compiler
        self.functions: list[Function] = []
        self.reusable: dict[Context, list[Function]] = defaultdict(list)
        self.count = self.signals = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def signature(self) -> tuple[list[Type], Type | None]:
        types: tuple[Type, ...] = self.random.choice([SCALARS, SCALARS + STRUCTS, (F32, F64), (I32, I64)])
        count = self.random.choice([0, 1, 1, 2, 2, 3, 4, 6, 10])
        return self.random.choices(types, k=count), None if self.chance(0.2) else self.random.choice(types)

    def declare(self, context: Context, parameters: list[Type], result: Type | None) -> Function:
        self.count += 1
        in_library = Hazard.LIBRARY in context.hazards and self.chance(0.3)
        return Function(self.count, parameters, result, in_library=in_library)

    def define(self, function: Function, context: Context, size: int) -> Function:
        function.locals = self.random.choices(list(Locals), [9, 1, 1, 1])[0]
        parts = min(size - 1, self.random.randint(1, 3))
        if parts and Hazard.TAILS in context.hazards and not function.recursion and self.chance(0.3):
            callee = self.declare(context, self.signature()[0], function.result)
            function.tail_call = Call(self.define(callee, context, size // (parts + 1)), self.chance(0.2))
            function.cost += callee.cost
            size -= size // (parts + 1)
        groups = [self.statements(context, max(1, (size - 1) // parts)) for _ in range(parts)]
        if context.escape and (not parts or self.chance(0.2)):
            groups.append([context.escape])
        if context.may_yield and (not parts or self.chance(0.4)):
            groups.append([Support("yield_fiber")])
        self.random.shuffle(groups)
        for statement in (statement for group in groups for statement in group):
            is_unseen = isinstance(statement, (Support, Vfork, Escape))
            if is_unseen and any(map(may_jump_unannounced, function.body[-1:])):
                function.body.append(self.witness(context))
            function.body.append(statement)
        function.cost += sum(map(cost, function.body))
        self.functions.append(function)
        return function

    def entry(self, context: Context, size: int) -> Function:
        return self.define(replace(self.declare(context, [I32], None), is_entry=True), context, size)

    def silent(self, context: Context, size: int) -> Function:
        function = replace(self.declare(context, *self.signature()), is_silent=True)
        if size > 1:
            callee = self.declare(context, function.parameters, function.result)
            self.define(callee, context, size - 1)
            function.tail_call, function.cost = Call(callee), 1 + callee.cost
        self.functions.append(function)
        return function

    def ordinary(self, context: Context, size: int) -> Function:
        function = self.declare(context, *self.signature())
        if size <= 2 and self.chance(0.15):
            function.parameters.insert(0, I32)
            function.recursion = self.random.randint(1, 12)
        elif self.compiler != "rustc" and self.chance(0.1):
            function.parameters.append(I32)
            function.is_variadic = True
        self.define(function, context, size)
        function.cost *= function.recursion + 1
        return function

    def call(self, context: Context, size: int) -> Call:
        known = [function for function in self.reusable[context] + self.reusable[context.only()]
                 if function.cost < 20 * size]
        if known and size <= 2 and self.chance(0.4):
            return Call(self.random.choice(known), self.chance(0.2))
        is_silent = self.chance(0.25) if size == 1 else Hazard.TAILS in context.hazards and self.chance(0.1)
        callee = (self.silent if is_silent else self.ordinary)(context, size)
        self.reusable[context].append(callee)
        return Call(callee, self.chance(0.2))

    def statements(self, context: Context, size: int) -> list[Statement]:
        ways: dict[Hazard, Callable[[Context, int], list[Statement]]] = {
            Hazard.EXCEPTIONS: self.exceptions, Hazard.JUMPS: self.jumps, Hazard.FIBERS: self.fibers,
            Hazard.SIGNALS: self.signal, Hazard.THREADS: self.threads, Hazard.FORK: self.fork}
        possible = [way for hazard, way in ways.items() if hazard in context.hazards]
        if possible and self.chance(0.5 if size > 1 else 0.15):
            return self.random.choice(possible)(context, size)
        call = self.call(context, size)
        return [Repeat(self.random.randint(2, 5), call) if cost(call) < 100 and self.chance(0.4) else call]

    def witness(self, context: Context) -> Statement:
        """A call that shows a tracer where the stack is. It can't know, if untraced code comes next."""
        return Call(self.ordinary(context.only(), 1))

    def catching(self, catch: Catch) -> list[Statement]:
        return [Repeat(self.random.randint(1, 4) if cost(catch) < 100 else 1, catch)]

    def exceptions(self, context: Context, size: int) -> list[Statement]:
        if context.escape and context.escape not in JUMPS and self.chance(0.5):
            cleanup = self.entry(context.only(Hazard.EXCEPTIONS), 1 + size // 3)
            return [Guarded(cleanup, self.call(context, size))]
        call = self.call(replace(context, escape=Escape.THROW), size)
        rethrows = context.escape == Escape.THROW and self.chance(0.5)
        return self.catching(Catch(Escape.THROW, call, rethrows))

    def jumps(self, context: Context, size: int) -> list[Statement]:
        jump = self.random.choice(JUMPS if self.compiler in ("cc", "c++") else JUMPS[:2])
        return self.catching(Catch(jump, self.call(replace(context, escape=jump), size)))

    def fibers(self, context: Context, size: int) -> list[Statement]:
        entry = self.entry(context.fresh(Hazard.FORK, may_yield=True), size)
        count = self.random.randint(1, 4 if entry.cost < 50 else 1)
        turns = self.random.choice([2, 5, MOST_COST, MOST_COST])
        migrate = Hazard.THREADS in context.hazards and self.chance(0.5)
        run = Support("run_fibers", (entry, SEED, count, turns, self.chance(0.5), migrate))
        return [run] if turns == MOST_COST else [run, self.witness(context)]

    def signal(self, context: Context, size: int) -> list[Statement]:
        if self.signals == SIGNAL_NUMBERS:
            return []
        number, self.signals = self.signals, self.signals + 1
        inside = context.only(Hazard.JUMPS, Hazard.SIGNALS, Hazard.EXCEPTIONS)
        inside = replace(inside, escape=context.escape if context.escape in JUMPS else None)
        return [Support("raise_signal", (self.entry(inside, size), number, self.chance(0.5)))]

    def threads(self, context: Context, size: int) -> list[Statement]:
        escape = Escape.EXIT_THREAD if self.compiler != "rustc" and self.chance(0.4) else None
        entry = self.entry(context.fresh(Hazard.FORK, escape=escape), size)
        return [Support("run_threads", (entry, SEED, self.random.randint(1, 3 if entry.cost < 100 else 1)))]

    def fork(self, context: Context, size: int) -> list[Statement]:
        escape = Escape.EXIT_PROCESS if self.chance(0.5) else None
        if self.compiler != "rustc" and self.chance(0.3):
            return [Vfork(self.entry(replace(context.only(), escape=escape), size))]
        if self.chance(0.5):
            return [Support("run_forked", (self.entry(context.fresh(escape=escape), size), SEED))]
        splitter = replace(self.declare(context, *self.signature()), body=[Support("split")])
        self.define(splitter, context.fresh(Hazard.FORK), size)
        splitter.cost = TASK_COST + 2 * splitter.cost
        return [Call(splitter), Support("end_split")]


def invent(random: Random, compiler: str, hazards: frozenset[Hazard]) -> Program:
    while True:
        inventor = Inventor(random, compiler)
        root = inventor.entry(Context(hazards), random.randint(12, 26))
        if root.cost <= MOST_COST:
            return Program(inventor.functions, Hazard.TIMER in hazards)


def look_at_stacks(random: Random, program: Program, hazards: frozenset[Hazard]) -> None:
    """No unwinder is safe at the bottom of a fiber that was made by hand."""
    for function in program.functions:
        function.walks = Hazard.FIBERS not in hazards and random.random() < 0.2
        function.asks_for_caller = random.random() < 0.1
