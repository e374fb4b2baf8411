"""Chooses a compiler and flags, and builds a program with them."""
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from harness import compile
from harness.targets import AARCH64, X86_64, Target
from harness.unwinders import UNWINDERS, link_flags

from .c_source import CWriter
from .model import Hazard, Program
from .rust_source import RustWriter

SUPPORT = Path(__file__).parent / "support"
COMPILERS = {"cc": 3, "c++": 3, "clang": 1.5, "clang++": 1.5, "rustc": 1.5}  # With their weights.
SUFFIXES = {"cc": "c", "clang": "c", "c++": "cpp", "clang++": "cpp", "rustc": "rs"}
IMPOSSIBLE = {"c": [Hazard.EXCEPTIONS], "rs": [Hazard.JUMPS, Hazard.LIBRARY]}
LIBRARY = "part"


@dataclass(frozen=True)
class Toolchain:
    target: Target
    compiler: str
    flags: list[str]
    unwinder: str = "libgcc"
    has_static_unwinder: bool = False

    def __str__(self) -> str:
        return " ".join([self.target.name, self.compiler, *self.flags, "with",
                         *["static"] * self.has_static_unwinder, self.unwinder])

    @property
    def optimises(self) -> bool:
        return not {"-O0", "-Copt-level=0"} & set(self.flags)


def _c_flags(random: Random, target: Target, compiler: str, instrumented: bool,
             values: bool) -> list[list[str]]:
    """Groups of flags, from each of which one is drawn."""
    # gcc calls -finstrument-functions' exit hook while unwinding, so in C++ an exception looks like a return.
    # Its hooks get no values.
    hooks = ["-pg"] * 3 + ["-finstrument-functions"] * (SUFFIXES[compiler] == "c" and not values)
    room, linkers = [""] * 3, ["", "", "-fuse-ld=gold"]
    if target == X86_64:
        hooks += ["-pg -mfentry"] * 2
        room += ["-fpatchable-function-entry=5"]
        linkers += ["-fuse-ld=lld", "-fuse-ld=mold"]
        machine = ["-fcf-protection", "-fstack-clash-protection"]
    elif target == AARCH64:
        room += ["-fpatchable-function-entry=2"]
        machine = ["-mbranch-protection=standard", "-fstack-clash-protection"]
    else:
        machine = ["-mcpu=cortex-a15 -mfpu=neon-vfpv4", "-fstack-clash-protection", "-funwind-tables"]
    sometimes = [*machine, "-fstack-protector-all", "-fno-plt", "-fno-pie -no-pie", "-Wl,-z,now,-z,relro"]
    return [["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"], hooks if instrumented else room, linkers,
            *([flag] for flag in sometimes if random.random() < 0.2)]


def _rust_flags(instrumented: bool) -> list[list[str]]:
    return [[f"-Copt-level={level}" for level in "00123s"], ["-Zinstrument-mcount" * instrumented],
            ["", "-Cforce-frame-pointers=yes"], ["", "-Csymbol-mangling-version=v0"],
            ["", "", "-Crelocation-model=static"]]


def choose(random: Random, target: Target, compiler: str, instrumented: bool, values: bool) -> Toolchain:
    if compiler == "rustc":
        groups = _rust_flags(instrumented)
    else:
        groups = _c_flags(random, target, compiler, instrumented, values)
    flags = " ".join(map(random.choice, groups)).split()
    return Toolchain(target, compiler, flags + ["-g"] * values)


def vary_unwinder(random: Random, toolchain: Toolchain, program: Program) -> Toolchain:
    """A process must have only one, and the C library ends threads with the shared libgcc."""
    if SUFFIXES[toolchain.compiler] != "cpp" or program.exits_threads:
        return toolchain
    return replace(toolchain, unwinder=random.choice(UNWINDERS),
                   has_static_unwinder=not program.has_library and random.random() < 0.3)


def build(program: Program, toolchain: Toolchain, folder: Path) -> Path:
    """Leaves the source, the program and any library in `folder`."""
    support = [str(compile.build(source, folder, "cc -c -O2 -fPIC -fexceptions", toolchain.target))
               for source in sorted(SUPPORT.glob("*.c"))]
    source = folder / f"program.{SUFFIXES[toolchain.compiler]}"
    command = [*toolchain.target.compiler(toolchain.compiler), source.name, *toolchain.flags]
    if toolchain.compiler == "rustc":
        source.write_text(RustWriter().text(program))
        command += ["--edition=2021", "-Coverflow-checks=no", "-Cdebug-assertions=no", "-Ccodegen-units=1",
                    *(f"-Clink-arg={word}" for word in [*support, "-lgcc", "-lc"])]
    else:
        source.write_text(CWriter().text(program))
        command += ["-w", "-pipe", f"-I{SUPPORT}"]
        if program.has_library:
            shared = [word for word in command if not word.endswith("no-pie")]
            compile.compile_in(folder, [*shared, "-DLIBRARY", "-shared", "-fPIC", "-o", f"lib{LIBRARY}.so"])
            command += ["-L.", f"-l{LIBRARY}", "-Wl,-rpath,$ORIGIN"]
        command += [*support, "-pthread",
                    *link_flags(toolchain.unwinder, toolchain.has_static_unwinder, toolchain.target)]
    compile.compile_in(folder, [*command, "-o", "program"])
    return folder / "program"
