"""The programs of a folder: which there are, and how each is built and started."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

LANGUAGES = {".c": "c", ".cpp": "cxx", ".cxx": "cxx", ".cc": "cxx",
             ".f": "fortran", ".f90": "fortran", ".F90": "fortran", ".py": "python"}
LIST_NAME = "testlist"
LIST_LINE = re.compile(r"(?P<name>\S+)\s+(?P<ranks>[1-9]\d*)(?P<settings>(\s+\w+=\S*)*)")


class BadList(Exception):
    pass


class NotBuilt(Exception):
    pass


@dataclass(frozen=True)
class Program:
    name: str  # relative to the folder; the suffix may be left out
    ranks: int
    arguments: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # each NAME=VALUE

    def __str__(self) -> str:
        return " ".join([self.name, str(self.ranks), *(f"arg={word}" for word in self.arguments),
                         *(f"env={entry}" for entry in self.variables)])


def is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def parse_line(line: str) -> Program:
    found = LIST_LINE.fullmatch(line)
    if not found:
        raise BadList("expected NAME RANKS [arg=WORD]... [env=NAME=VALUE]...")
    if Path(found["name"]).is_absolute() or ".." in Path(found["name"]).parts:
        raise BadList(f"{found['name']} is not inside the folder")
    settings = [word.split("=", 1) for word in found["settings"].split()]
    variables = tuple(value for key, value in settings if key == "env")
    if not all(re.match(r"\w+=", entry) for entry in variables):
        raise BadList("expected env=NAME=VALUE")
    return Program(found["name"], int(found["ranks"]),
                   tuple(value for key, value in settings if key == "arg"), variables)


def read_list(path: Path) -> list[Program]:
    """Lines as in MPICH's test suite, whose settings other than arg= and env= are ignored."""
    programs = []
    for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
        try:
            if text := re.sub(r"(^|\s)#.*", "", line).strip():
                programs.append(parse_line(text))
        except BadList as error:
            raise BadList(f"{path}:{number}: {error}") from None
    return list(dict.fromkeys(programs))


def discover(folder: Path, ranks: int) -> list[Program]:
    return [Program(str(path.relative_to(folder)), ranks) for path in sorted(folder.rglob("*"))
            if (path.suffix in LANGUAGES and path.is_file()) or is_executable(path)]


def locate(folder: Path, program: Program) -> Path:
    for suffix in ["", *LANGUAGES]:
        if (path := folder / f"{program.name}{suffix}").is_file():
            return path
    raise NotBuilt("no such file")


def build(source: Path, tools: dict[str, list[str]], flags: list[str], place: Path) -> list[str]:
    """The command that runs `source` from a directory with links to the files beside it and to
    those in `place`, where a program that needs compiling is put."""
    language = LANGUAGES.get(source.suffix)
    if language is None:
        return [f"./{source.name}"]
    if language == "python":
        return [*tools[language], source.name]
    place.mkdir(parents=True, exist_ok=True)
    command = [*tools[language], "-g", str(source), *flags, "-o", source.stem]
    compiler = subprocess.run(command, cwd=place, capture_output=True, text=True, errors="replace")
    if compiler.returncode:
        raise NotBuilt(f"{shlex.join(command)}\n{compiler.stderr}")
    return [f"./{source.stem}"]
