"""A hash of all the source that can reach a module's globals, which Numba compiles in."""

import ast
import functools
import hashlib
import importlib.util
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
# Parsing whole files would slow every start. A match too many, as in a comment, does no harm.
_IMPORT = re.compile(r"(?:from[\w. \t]+?)?\bimport\b[ \t]*(?:\((?:#.*|[^)#])*+\)|[\w., \t*]+)")


@functools.cache
def source_digest(module: str, path: Path) -> str:
    """Of a module's file and of all that it imports, at any depth.

    Other packages that pip installed count by the time of their installation, and are not read.
    """
    own = {module.partition(".")[0], __name__.partition(".")[0]}
    hashes, waiting = dict[str, str](), [(module, path)]
    while waiting:
        name, file = waiting.pop()
        if name in hashes:
            continue
        hashes[name], imported = _read(name, file)
        for each in imported:
            package = each.partition(".")[0]
            origin = _origin(package)
            if origin and package not in own and not LIBRARY_FOLDERS.isdisjoint(origin.parts):
                hashes[package] = _installation(origin)
            elif source := _origin(each):
                waiting.append((each, source))
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()


@functools.cache
def _read(module: str, path: Path) -> tuple[str, set[str]]:
    """A file's hash, and the names that it imports. Not all of them are modules."""
    content = path.read_bytes()
    source = importlib.util.decode_source(content) if path.suffix == ".py" else ""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = set[str]()
    for line in _IMPORT.findall(source.replace("\\\n", " ")):
        with suppress(SyntaxError, ImportError):  # prose that reads like an import
            names.update(_imported_names(ast.parse(line).body[0], package))
    return hashlib.sha256(content).hexdigest(), names


def _imported_names(statement: ast.stmt, package: str) -> Iterator[str]:
    if isinstance(statement, ast.Import):
        for alias in statement.names:  # `import a.b` binds `a` too
            parts = alias.name.split(".")
            yield from (".".join(parts[: count + 1]) for count in range(len(parts)))
    elif isinstance(statement, ast.ImportFrom):
        relative = "." * statement.level + (statement.module or "")
        yield (parent := importlib.util.resolve_name(relative, package))
        for alias in statement.names:
            names = _submodules(parent) if alias.name == "*" else [alias.name]
            yield from (f"{parent}.{name}" for name in names)


def _submodules(package: str) -> list[str]:
    return [each.name for each in pkgutil.iter_modules(_search_path(package))]


@functools.cache
def _installation(origin: Path) -> str:
    return str(origin.stat().st_mtime_ns)


@functools.cache
def _origin(module: str) -> Path | None:
    spec = _find(module)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _search_path(package: str) -> list[str]:
    spec = _find(package)
    return list(spec.submodule_search_locations or ()) if spec else []


@functools.cache
def _find(module: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, it imports no parent."""
    parent, _, name = module.rpartition(".")
    if parent:
        return PathFinder.find_spec(name, _search_path(parent))
    if name in sys.stdlib_module_names or name == "__main__":
        return None
    return importlib.util.find_spec(name)
