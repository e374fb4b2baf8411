"""Builds test programs, and keeps the results by the content of what went into them."""
import hashlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .paths import BUILD
from .process import run
from .targets import X86_64, Target

CACHE = BUILD / "test-programs"
DEFAULT_BUILDS = {".c": "cc -pg", ".cpp": "c++ -pg", ".rs": "rustc -g -Z instrument-mcount"}


def compile_in(folder: Path, command: Sequence[str]) -> None:
    run(command, folder, {"RUSTC_BOOTSTRAP": "1"}, time_limit_s=900).check()


def _commands(source: Path, how: str, target: Target, libraries: Sequence[str]) -> list[list[str]]:
    tool, *flags = shlex.split(how)
    commands = []
    for library in libraries:
        name, *library_flags = shlex.split(library)
        commands.append([*target.compiler(tool), str(source), "-shared", "-fPIC", *library_flags,
                         "-o", f"lib{name}.so"])
    return [*commands, [*target.compiler(tool), str(source), *flags, "-o", source.stem]]


def _text_with_includes(source: Path) -> bytes:
    text = source.read_bytes()
    included = (source.parent / name.decode() for name in re.findall(rb'^#include "(.+)"', text, re.M))
    return text + b"".join(_text_with_includes(path) for path in included if path.exists())


def build(source: Path, folder: Path, how: str = "", target: Target = X86_64,
          libraries: Sequence[str] = ()) -> Path:
    """Puts the program built from `source` into `folder`, and returns its path.

    `how` is a compiler and its flags, such as "clang -O2 -pg". Each of `libraries` is "NAME FLAGS":
    libNAME.so is built first, from the same source, and is put beside the program.
    """
    commands = _commands(source, how or DEFAULT_BUILDS[source.suffix], target, libraries)
    compiler = shutil.which(commands[0][0])
    assert compiler, f"{commands[0][0]} is missing: run scripts/install-packages"
    recipe = repr((commands, os.stat(compiler).st_mtime)).encode()
    cached = CACHE / hashlib.sha256(recipe + _text_with_includes(source)).hexdigest()[:24]
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            products = Path(scratch, "products")
            products.mkdir()
            for command in commands:
                compile_in(products, command)
            try:
                products.rename(cached)
            except OSError:  # Another test was quicker.
                assert cached.exists()
    shutil.copytree(cached, folder, dirs_exist_ok=True)
    return folder / source.stem


def build_text(name: str, text: str, folder: Path, how: str = "", target: Target = X86_64,
               libraries: Sequence[str] = ()) -> Path:
    """The same for source text. `name` is a file name such as "hello.c"."""
    source = CACHE / "sources" / hashlib.sha256(text.encode()).hexdigest()[:24] / name
    if not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        draft = source.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.rename(source)
    return build(source, folder, how, target, libraries)
