"""A patch must read as a maintainer would have written it, or there is none."""

import re
from textwrap import indent

import pytest

from tests.analyzers.test_duplicates import BILL, bills, method, patched, refusal, slug

ADDRESS = """\
lines.append(customer["name"].upper())
lines.append(customer["street"])
if customer.get("unit"):
    lines.append("Unit " + customer["unit"])
city = customer["city"].title()
lines.append(f"{customer['zip']} {city}")
lines.append(customer["country"].upper())
lines.append("")
"""
SEND = """\
data = payload.encode("utf-8")
header = len(data).to_bytes(4, "big")
link.wake()
link.send(header)
while data:
    sent = link.send(data)
    data = data[sent:]
link.flush()
"""
FAULT = """\
status = getattr(error, "status", 500)
error_headers = getattr(error, "headers", None)
error_text = getattr(error, "text", str(error))
reply = getattr(error, "response", None)
if error_headers is None and reply:
    error_headers = getattr(reply, "headers", None)
if reply and hasattr(reply, "text"):
    error_text = reply.text
"""
LIMIT = """\
tpm_limit = model.get("tpm")
if tpm_limit is None:
    tpm_limit = model.get("params", {}).get("limit")
if tpm_limit is None:
    tpm_limit = model.get("info", {}).get("limit")
if tpm_limit is None or tpm_limit < 0:
    tpm_limit = float("inf")
tpm_limit = min(tpm_limit, model["ceiling"])
"""


def twice(parameters, block, results, before=("", ""), after=("", "")):
    def code(index, margin):
        return indent(before[index] + block + after[index], margin)

    return (
        f"def first({parameters}):\n    title = 'Summary of the day'.center(40, '*')\n{code(0, '    ')}"
        f"    return title + repr([{results}]).upper().replace(' ', '').ljust(80)\n\n\n"
        f"def second({parameters}, book):\n    book.setdefault('runs', []).clear()\n    if book.is_open:\n"
        f"{code(1, '        ')}        book.store({results})\n"
        "    while book.pending():\n        book.drain(size=10)\n    return sorted(book, key=len)\n"
    )


def helper_in(code):
    after = patched({"app/shop.py": code})["app/shop.py"]
    return re.search(r"def _\w+.*\n(    .*\n|\n)+", after)[0].strip()


def bill(extra="", **surroundings):
    block = re.sub(r"(?m)^    ", "", BILL) + extra
    return twice("order", block, "total", **surroundings)


@pytest.mark.parametrize(
    ("code", "header"),
    [
        (twice("customer, lines", ADDRESS, "lines"), "_update_lines(customer, lines)"),
        (twice("customer, out", ADDRESS.replace("lines", "out"), "out"), "_add_customer(customer, out)"),
        (twice("link, payload", SEND, "link"), "_send_payload(link, payload)"),
        (twice("error", FAULT, "status, error_headers, error_text"), "_get_error_details(error)"),
    ],
)
def test_a_helper_is_named_for_what_it_does(code, header):
    assert helper_in(code).startswith(f"def {header}:")


def test_a_variable_loses_the_word_that_fits_only_one_site():
    one, _, other = twice("model", LIMIT, "tpm_limit").partition("def second")
    helper = helper_in(f"{one}def second{other.replace('tpm', 'rpm')}")
    assert helper.startswith("def _get_limit(model, key):\n    limit = model.get(key)\n")
    assert "tpm" not in helper


@pytest.mark.parametrize(
    ("one", "other", "neutral"),
    [("left_tpm", "left_rpm", "left_tpm_or_rpm"), ("user_key_user_id", "user_key_team_id", "user_key_id")],
)
def test_a_parameter_is_not_named_for_what_only_one_site_passes(one, other, neutral):
    first, _, second = twice("model", LIMIT, "tpm_limit").partition("def second")
    code = f"{first.replace('model', one)}def second{second.replace('model', other)}"
    assert f"({neutral}):" in helper_in(code)


def test_a_plain_helper_is_not_called_async():
    body = indent(SEND, "    ")
    code = "\n\n".join(f"async def async_send_{what}(link, payload):\n{body}" for what in ("ping", "pong"))
    after = patched({"app/shop.py": code.replace('"utf-8"', '"ascii"', 1)})["app/shop.py"]
    assert "async" not in re.search(r"(?m)^def (\w+)", after)[1]


@pytest.mark.parametrize(
    ("extra", "after"),
    [
        ("\nstamp = now()\n", ("log(stamp)\n", "book.date(stamp, zone=1)\n")),
        ("notes = []\n", ("log(notes)\n", "book.date(notes, zone=1)\n")),
        ("import json\n", ("log(json)\n", "book.date(json, zone=1)\n")),
    ],
    ids=["start of a paragraph", "empty value", "import"],
)
def test_the_first_line_of_the_next_step_stays_behind(extra, after):
    assert helper_in(bill(extra, after=after)).endswith("    tax = net // 5\n    return net + tax")


def test_an_object_is_saved_where_it_is_filled():
    code = bill("\nrow = order.add_row()\nrow.total = total\n", after=("row.save()\n", "row.send()\n"))
    assert "row" not in helper_in(code)


@pytest.mark.parametrize("owner", ["user", "user.profile"])
def test_fields_that_are_set_in_a_row_stay_together(owner):
    fields = "".join(f"user.{name} = clean(form.{name}).strip()\n" for name in ("mail", "town"))
    block = (
        fields + "if form.secret:\n    user.secret = digest(form.secret)\n" + fields.replace("mail", "fax")
    )
    block += "user.roles = sorted(form.roles)\nuser.active = bool(form.roles)\n"
    before, after = (
        ("user.name = form.name\n", "user.login = 1 + form.id\n"),
        ("user.a = []\n", "user.b = -1\n"),
    )
    code = twice("user, form", block, "user", before, after)
    assert "series" in refusal({"app/shop.py": code.replace("user.", f"{owner}.")})


def test_a_long_file_asks_for_a_greater_saving():
    assert patched(bills())
    assert "too few lines" in refusal(bills(header="# Notes.\n" * 600))


def test_a_file_that_annotates_everything_gets_no_bare_helper():
    steps = "".join(f"def step_{n}() -> None:\n    pass\n\n\n" for n in range(10))
    code = steps + re.sub(r"(?m)^(def .*):$", r"\1 -> str:", bill())
    assert "annotations on every function" in refusal({"app/shop.py": code})


def test_an_optional_type_is_left_out_where_the_caller_has_ruled_out_none():
    code = bill(before=("assert order\n", "order.load()\n")).replace("(order", "(order: dict | None")
    assert helper_in(code).startswith("def _compute_total(order):")


def test_no_function_reaches_into_the_private_parts_of_an_object():
    def pages(attribute):
        twin = method("slug").replace("text.", f"self.{attribute}.")
        return {"app/pages.py": "".join(f"class {n}Page(dict):\n{twin}\n\n" for n in ("Web", "Wiki"))}

    assert "def _slug(page):" in patched(pages("title"))["app/pages.py"]
    assert "page._title" not in patched(pages("_title"))["app/pages.py"]


def test_twin_special_methods_go_to_a_mixin_and_never_to_the_base():
    subclasses = "".join(
        f"\n\nclass {n}Page(Page):\n    size = 9\n\n{method('__call__')}" for n in ("Web", "Wiki")
    )
    after = patched({"app/pages.py": f"class Page:\n    size = 1\n{subclasses}"})["app/pages.py"]
    assert "class Page:\n    size = 1\n\n\nclass _PageMixin:\n    def __call__(" in after


def test_one_of_many_peers_does_not_become_the_library_of_another():
    files = {f"app/{name}.py": slug("slug") for name in ("mail", "chat")}
    peers = {f"app/plugin_{n}.py": "SIZE = 1\n" for n in range(6)} | {
        "app/date_utils.py": "def now():\n    pass\n"
    }
    assert patched(files)
    assert "no module is a fitting home" in refusal(files | peers)


def test_a_global_that_is_only_read_is_no_obstacle():
    files = bills(
        BILL.replace("// 5", "// SHARE"), opening="    global SHARE\n    SHARE += 1\n", header="SHARE = 5\n"
    )
    assert "    total = _compute_total(order)\n" in patched(files)["app/bills.py"]


def test_a_base_with_many_other_heirs_takes_no_helper():
    def pages(others):
        base = "class Page:\n    size = 1\n\n    def slug(self, text):\n        return text\n"
        twins = (f"class {name}(Page):\n{method('slug')}" for name in ("Web", "Wiki"))
        return {
            "app/pages.py": "\n\n".join(
                [base, *twins, *(f"class {n}(Page):\n    size = 2\n" for n in others)]
            )
        }

    assert "    def _slug(self, text):" in patched(pages("A"))["app/pages.py"]
    assert "    def _" not in patched(pages("ABC"))["app/pages.py"]
