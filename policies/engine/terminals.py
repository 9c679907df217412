"""Keys that a tool types into a running terminal."""

import re

from policies.engine.programs.budget import MAX_BYTES

#: Tools that type into whichever program is running, and the field that holds the keys.
TYPED_FIELDS = {
    "writebash": "input",
    "writepowershell": "input",
    "writestdin": "chars",
    "sendtoterminal": "command",
}
#: Copilot names keys in braces. `${up}` is a variable.
_KEY = re.compile(r"(?<!\$)\{(enter|backspace|up|down|left|right)\}")


def typed(keys: str) -> str:
    """The text that these keys leave."""
    if "{" not in keys or len(keys) > MAX_BYTES:
        return keys
    parts, text = _KEY.split(keys), list[str]()
    for key, run in zip(["", *parts[1::2]], parts[::2], strict=True):
        if key == "enter":
            text.append("\n")
        elif key == "backspace" and text[-1:] != ["\n"]:
            del text[-1:]
        text += run
    return "".join(text)
