"""Files for jurors to read, and scripted readers."""

from tests.support.jurors import agreeable, role_of

QUOTE = "len([row for row in rows]) == 0"


def script_file(name, steps=12):
    """A script that is long enough to read, and in which the analyzers find nothing."""
    body = "".join(f"    rows = rows.{name}_{n}({', '.join('1' * (n % 7))})\n" for n in range(steps))
    return f"def {name}(rows):\n    print({QUOTE})\n{body}    return rows\n\n\nprint({name}([]))\n"


def claim(*lines, path="one.py", quote=QUOTE, change="simplify", title="Use not"):
    first, last = lines or (2, 4)
    site = {"path": path, "first_line": first, "last_line": last, "quote": quote}
    return {"title": title, "why": "Shorter.", "change": change, "sites": [site], "lines_saved": 99}


def raising(*claims):
    """Each reading raises the next list of claims, and the last of them from then on."""
    left = list(claims)

    def script(request):
        if role_of(request) != "explorer":
            return agreeable(request)
        return {"lookups": [], "raised": left.pop(0) if len(left) > 1 else left[0]}

    return script


def readings(server):
    return [request for request in server.requests if role_of(request) == "explorer"]


def with_a_lead(text):
    """The script with a long message, which makes a lead of any two that have it."""
    return text.replace(
        "    return", '    print("The playlist has no tracks that can be downloaded")\n    return'
    )
