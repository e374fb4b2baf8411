"""The three unwinders that programs link, and the flags that choose one."""
import functools
from pathlib import Path

from .paths import ROOT
from .process import run
from .targets import Target

UNWINDERS = ("libgcc", "llvm", "nongnu")


@functools.cache
def _unpacked(architecture: str) -> Path:
    return Path(run([ROOT / "scripts/unwinders", architecture], ROOT, time_limit_s=900).check().out.strip())


def shared_library(unwinder: str) -> str:
    """For x86-64."""
    if unwinder == "libgcc":
        return "libgcc_s.so.1"
    [path] = _unpacked("amd64").glob(f"{unwinder}/usr/lib/x86_64-linux-gnu/libunwind.so.?")
    return str(path)


def link_flags(unwinder: str, is_static: bool, target: Target) -> list[str]:
    """For the end of a C++ compiler's command. With LLVM's comes its libc++abi, and so no C++ library."""
    if unwinder == "libgcc":
        return ["-static-libgcc", "-static-libstdc++"] * is_static
    root = _unpacked({"x86_64": "amd64", "arm": "armhf", "aarch64": "arm64"}[target.machine]) / unwinder
    triple = target.triple or "x86_64-linux-gnu"
    folders = [f"{root}/usr/lib/{triple}", f"{root}/lib/{triple}", *map(str, root.glob("usr/lib/llvm-*/lib"))]
    libraries = ["-lc++abi", "-lunwind"] if unwinder == "llvm" else ["-lstdc++", "-lunwind", "-llzma"]
    return [*[f"-I{root}/usr/include/{triple}", "-DNONGNU"] * (unwinder == "nongnu"),
            *(f"-L{folder}" for folder in folders), f"-Wl,--disable-new-dtags,-rpath,{':'.join(folders)}",
            "-Wl,--push-state,-Bstatic" if is_static else "-Wl,--push-state,--no-as-needed", *libraries,
            # Debian's archives are not position-independent, and mold 1.10 doesn't pop -Bstatic.
            "-Wl,--pop-state", *["-Wl,-Bdynamic", "-no-pie"] * is_static]


def llvm_version() -> int:
    [folder] = _unpacked("amd64").glob("llvm/usr/lib/llvm-*")
    return int(folder.name.removeprefix("llvm-"))
