"""A small repository with some debt of the usual kinds."""

_TOTAL = """\
def {name}(items, rate):
    total = 0
    for item in items:
        if item.quantity > 0 and item.price is not None:
            total += item.price * item.quantity
        else:
            raise ValueError(f"cannot bill {{item.name}}")
    return round(total * (1 + rate), 2)
"""

SAMPLE = {
    ".github/CODEOWNERS": "/src/billing/ @billing\n",
    "src/billing/__init__.py": "",
    "src/billing/invoices.py": "\n\n".join(
        [
            "import os\n",
            _TOTAL.format(name="_invoice_total"),
            _TOTAL.format(name="_quote_total"),
            "def _old_rounding(amount):\n    cents = int(amount * 100)\n    return cents / 100\n",
            "def bill(items):\n    return _invoice_total(items, 0.2), _quote_total(items, 0)\n",
            "def print_by_fax(invoice):\n    print(invoice.number, invoice.total)\n",
        ]
    ),
    "tests/test_invoices.py": (
        "from billing.invoices import bill\n\n\n"
        "def test_nothing_costs_nothing():\n    assert bill([]) == (0, 0)\n"
    ),
}
