"""A repository with two pairs of copies and some dead code, and merges for the copies."""

TOTAL = """\
    total = 0
    for item in items:
        if item.price > 0 and item.count:
            total += item.price * item.count
        else:
            total -= item.refund
    total = round(total * 1.2, 2)
"""
LABEL = """\
    words = text.strip().lower().split()
    while words and words[0] in ("the", "a"):
        words.pop(0)
    label = "-".join(word[:12] for word in words)
    if len(label) > 40:
        label = label[:40].rstrip("-")
"""
HEADER = '"""Selling."""\n\nCURRENCY = "EUR"\nLIMIT = 10\nOPEN = True\nSTAFF = 3\n'
OTHER = (
    "\n\ndef greeting(name):\n    name = name.title()\n    name = name.strip()\n    return 'Hello ' + name\n"
)


def sales(total=TOTAL, label=LABEL, totals_helper="", labels_helper="", header=HEADER):
    return (
        f"{header}{totals_helper}"
        f"\n\ndef cart_total(items):\n{total}    return max(total, 0)\n"
        f"\n\ndef order_total(items):\n{total}    assert total\n    return [total]\n"
        f"{OTHER}{labels_helper}"
        f"\n\ndef cart_label(text):\n{label}    return label or 'untitled'\n"
        f"\n\ndef order_label(text):\n{label}    assert label\n    return [label]\n"
    )


TOTALS = {
    "total": "    total = _gross(items)\n",
    "totals_helper": f"\n\ndef _gross(items):\n{TOTAL}    return total\n",
}
LABELS = {
    "label": "    label = _slug(text)\n",
    "labels_helper": f"\n\ndef _slug(text):\n{LABEL}    return label\n",
}
FILES = {
    "sweeper.toml": "[analysis]\napplication = true\n",
    "shop/__init__.py": "",
    "shop/sales.py": sales(),
    "shop/old.py": "def used():\n    return 1\n"
    + "".join(f"\n\ndef {name}(cart):\n    return cart.{name}_n\n" for name in ("weigh", "wrap", "stamp")),
    "shop/main.py": (
        "from shop import old, sales\n\n"
        "print(sales.cart_total, sales.order_total, sales.cart_label, sales.order_label, old.used())\n"
        "print(sales.greeting, sales.CURRENCY, sales.LIMIT, sales.OPEN, sales.STAFF)\n"
    ),
}
