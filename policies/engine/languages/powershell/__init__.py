"""PowerShell.

`scanner` lifts commands and strings out of the text, tree-sitter parses what is left,
`interpreter` follows the values, and `cmdlets` says what each cmdlet does with them.
"""

from collections.abc import Mapping

from policies.engine.languages.powershell.files import FileInterpreter
from policies.engine.languages.powershell.interpreter import Interpreter
from policies.engine.languages.values import Trace
from policies.engine.steps import Export, Source, Step


def read_powershell(
    text: str, inherited: Mapping[str, str] | None = None, source: Source | None = None
) -> list[Step]:
    trace = Trace(text, source)
    trace.inherited = inherited or {}
    steps = trace.follow((FileInterpreter(trace, source) if source else Interpreter(trace)).run)
    return [*steps, Export(trace.env)] if trace.env else steps
