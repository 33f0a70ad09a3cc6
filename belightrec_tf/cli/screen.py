"""Users' text on a terminal, where a control character would be a command."""

import re

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with each control character but the line feed spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
