import ast
import sysconfig
from pathlib import Path

import pytest
from msgspec.msgpack import encode

from sweeper_analyzers.facts import DefKind, Unparsed
from sweeper_analyzers.scan import scan
from sweeper_analyzers.scan.layout import read_layout
from sweeper_analyzers.scan.pieces import parse_in_pieces


@pytest.mark.parametrize("name", ["dataclasses", "shlex", "tokenize", "contextlib", "textwrap"])
def test_positions_agree_with_the_standard_parser(name):
    content = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes()
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    expected = [
        (node.name, min(each.lineno for each in (node, *node.decorator_list)), node.end_lineno)
        for node in ast.walk(ast.parse(content))
        if isinstance(node, kinds)
    ]
    found = [d for d in scan(content).definitions if d.kind in (DefKind.FUNCTION, DefKind.CLASS)]
    assert sorted((d.name, d.start_line, d.end_line) for d in found) == sorted(expected)


@pytest.mark.parametrize("name", ["dataclasses", "shlex", "contextlib", "selectors"])
def test_parsing_in_pieces_gives_the_same_facts(name):
    content = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes()
    assert encode(scan(content, parse_in_pieces)) == encode(scan(content))


@pytest.mark.parametrize(
    "source",
    [
        " x = 1\n",
        "class A:\nx = 1\n",
        "class A:\n    x = 1\n  y = 2\n",
        "class A: pass\n    x = 1\n",
        "x = 1\nelse:\n    pass\n",
        "class A:\n    else:\n        pass\n",
        "@decorator\n",
        "x = (1,\n",
        "x = 1)\ny = 2\n",
        "x = 'open\n",
        "x = 1 \\",
    ],
)
def test_parsing_in_pieces_refuses_what_the_parser_refuses(source):
    assert isinstance(scan(source.encode()), Unparsed)
    assert isinstance(scan(source.encode(), parse_in_pieces), Unparsed)


@pytest.mark.parametrize(
    "statement",
    [
        'x = f"{row["("]}"',
        'x = f"{a!r:{width}} {{ \\" {b:\'>4}"',
        'x = f"{1 + # a comment with "\n  2}"',
        'x = f"\\N{EM DASH} {f"{"#"}"}"',
        "x = rf'\\{y}' '#'",
        "x = '''a\\'''\n# not a comment'''",
        "x = 1 + \\\n  2",
        "x = [  # (\n  1,\n]",
        "x = 1 if'{'else 2",
    ],
)
def test_awkward_strings_do_not_shift_later_lines(statement):
    source = f"{statement}\nlast = 1\n"
    assert read_layout(source).starts == [1, source.count("\n")]
    assert scan(source.encode()).definitions[-1].start_line == source.count("\n")


@pytest.mark.parametrize(
    ("source", "used"),
    [
        ("def f(_x): return _x", False),
        ("def f():\n _x = 1\n return lambda: _x", False),
        ("def f(): return [_x for _x in ()]", False),
        ("def f(): return [_x for _x in _x]", True),
        ("def f(_x=_x): ...", True),
        ("def f():\n global _x\n _x = 1", True),
        ("def f():\n _x = 1\n def g():\n  global _x\n  return _x", True),
        ("class C:\n _x = _x", True),
        ("class C:\n _x = 1\n def f(self): return _x", True),
        ("def f(v):\n match v:\n  case [_x]: return _x", False),
        ("def f(v):\n [(_x := y) for y in v]\n return _x", False),
        ("def f[_x](v: _x): ...", False),
        ("def f[T: _x](v: T): ...", True),
        ("def f(v): return f'{v:{_x}}'", True),
        ("def f(v): return g(_x=v._x)", False),
    ],
)
def test_names_resolve_as_python_resolves_them(source, used):
    definitions = scan(f"_x = 0\n{source}\n".encode()).definitions
    assert any(1 in each.uses for each in definitions) is used


def test_long_chains_are_read_and_bad_files_give_a_reason():
    branches = "def f(x):\n if x == 0: return 0\n" + "".join(
        f" elif x == {n}: return {n}\n" for n in range(600)
    )
    assert scan(branches.encode()).definitions[1].end_line == 602
    assert scan(("x = " + " + ".join(["'a'"] * 600)).encode()).lines == 1
    assert "syntax error" in scan(b"print 'two'\n").reason
    assert isinstance(scan(b"x = '\xff'\n"), Unparsed)
