import random

import pytest

from sweeper.hunks import Conflict, rebase
from sweeper.renaming import BadName, rename

BEFORE = {
    "a.py": b"def a(x):\n    return x._made + 1\n",
    "b.py": b"from a import a, zip_up\n\n\ndef b(total):\n    return total + 1\n",
}
AFTER = {
    "a.py": "def _made(x):\n    return x + 1\n\n\ndef a(x):\n    return f'é{_made(x)}', '_made'\n".encode(),
    "b.py": b"from a import _made, a, zip_up\n\n\ndef b(total):\n    return _made(total)\n",
    "gone.py": None,
}


def test_every_use_is_renamed_and_the_import_stays_sorted():
    assert rename(BEFORE, AFTER, "a.py:_made", "next_of") == {
        "a.py": AFTER["a.py"].replace(b"_made(", b"next_of("),
        "b.py": b"from a import a, next_of, zip_up\n\n\ndef b(total):\n    return next_of(total)\n",
        "gone.py": None,
    }


def test_a_method_is_renamed_in_the_files_own_encoding_and_line_ends():
    def saved(text):
        return ("# coding: latin-1\nclass A:\n" + text).replace("\n", "\r\n").encode("latin-1")

    old = "    def f(self, other):\n        other._made()\n"
    new = old + "        return 'é', self.NAME()\n\n    async def NAME(self):\n        pass\n"
    before, after = {"a.py": saved(old)}, {"a.py": saved(new.replace("NAME", "_made"))}
    assert rename(before, after, "a.py:A._made", "other") == {"a.py": saved(new.replace("NAME", "other"))}
    with pytest.raises(BadName, match="cannot be written in iso-8859-1"):
        rename(before, after, "a.py:A._made", "имя")


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("two words", "not a name"),
        ("", "not a name"),
        ("class", "not a name"),
        ("ﬁx", "not a name"),
        ("__mangled", "two underscores"),
        ("list", "built-in"),
        ("total", "b.py has another use"),
        ("zip_up", "b.py has another use"),
        ("a", "a.py has another use"),
    ],
)
def test_a_bad_name_is_refused(name, why):
    with pytest.raises(BadName, match=why):
        rename(BEFORE, AFTER, "a.py:_made", name)


@pytest.mark.parametrize("seed", range(30))
def test_changes_to_different_lines_commute_and_can_be_undone(seed):
    chance = random.Random(seed)
    mine, theirs = chance.sample(range(0, 20, 2), 2)

    def version(*changed):
        return b"".join(replacements[n] if n in changed else b"line %d\n" % n for n in range(20))

    replacements = {
        n: b"".join(b"new %d.%d\n" % (n, k) for k in range(chance.randrange(3))) for n in range(20)
    }
    both = {"f": version(mine, theirs)}
    assert rebase({"f": version()}, {"f": version(mine)}, lambda _: version(theirs)) == both
    assert rebase({"f": version(mine)}, {"f": version()}, both.get) == {"f": version(theirs)}
    with pytest.raises(Conflict):
        rebase(
            {"f": version()}, {"f": version(mine)}, lambda _: version().replace(b"line %d\n" % mine, b"x\n")
        )
