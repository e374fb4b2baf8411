"""The four kinds of code that tracer supports, and the tools that build and run each."""
from dataclasses import dataclass

from .paths import ROOT


@dataclass(frozen=True)
class Target:
    name: str
    triple: str = ""  # Empty for the host.
    rust_triple: str = ""
    qemu: str = ""
    c_flags: tuple[str, ...] = ()
    clang_flags: tuple[str, ...] = ()
    rust_flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    @property
    def machine(self) -> str:
        """As tracer names the folder of its runtime."""
        return self.triple.split("-")[0] or "x86_64"

    def tool(self, name: str) -> str:
        """The GNU tool for this target, such as `strip` or `objdump`."""
        return f"{self.triple}-{name}" if self.triple else name

    def compiler(self, name: str) -> list[str]:
        """The command for `cc`, `c++`, `clang`, `clang++` or `rustc`."""
        if name in ("cc", "c++"):
            return [self.tool("gcc" if name == "cc" else "g++"), *self.c_flags]
        if not self.triple:
            return [name]
        if name == "rustc":
            return [str(ROOT / "scripts/cross-rustc"), "--target", self.rust_triple,
                    "-C", f"linker={self.tool('gcc')}", *self.rust_flags]
        return [name, f"--target={self.triple}", *self.clang_flags, *self.c_flags]

    @property
    def emulator(self) -> list[str]:
        """What goes before a program to run it untraced."""
        return [self.qemu, "-L", f"/usr/{self.triple}"] if self.qemu else []


def _arm(name: str, mode: str, *rust_flags: str) -> Target:
    return Target(name, "arm-linux-gnueabihf", "armv7-unknown-linux-gnueabihf", "qemu-arm",
                  (mode,), ("-march=armv7-a", "-meabi", "gnu"), rust_flags)


X86_64 = Target("x86-64")
ARMV7 = _arm("armv7", "-marm")
THUMB = _arm("thumb", "-mthumb", "-C", "target-feature=+thumb-mode")
AARCH64 = Target("aarch64", "aarch64-linux-gnu", "aarch64-unknown-linux-gnu", "qemu-aarch64")
TARGETS = {target.name: target for target in (X86_64, ARMV7, THUMB, AARCH64)}
