"""PowerShell.

`scanner` lifts commands and strings out of the text, tree-sitter parses what is left,
`interpreter` follows the values, and `cmdlets` says what each cmdlet does with them.
"""

from policies.engine.languages.powershell.interpreter import Interpreter
from policies.engine.languages.values import Trace
from policies.engine.steps import Step


def read_powershell(text: str) -> list[Step]:
    trace = Trace(text)
    return trace.follow(Interpreter(trace).run)
