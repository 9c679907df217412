"""A parsed Bash script."""

from dataclasses import dataclass, field

from policies.engine.effects import Origin


class Widened(str):
    """An extended glob, as the widest plain one."""


@dataclass(slots=True)
class Quoted:
    text: str


@dataclass(slots=True)
class Parameter:
    """`$name`, or `${name[index]<operator><operand>}`."""

    name: str
    quoted: bool
    index: str = ""
    operator: str = ""
    operand: "Word" = ()
    #: `!` for an indirect value, `#` for a length.
    prefix: str = ""


@dataclass(slots=True)
class Substitution:
    #: `$`, `<` or `>`.
    sign: str
    body: "Node"
    quoted: bool = False


@dataclass(slots=True)
class Arithmetic:
    """A `$((...))` expansion. Its value is not worked out, but the substitutions inside it run."""

    inner: "Word"


#: A `str` is unquoted text.
Part = str | Quoted | Parameter | Substitution | Arithmetic
Word = tuple[Part, ...]


@dataclass(slots=True)
class Redirect:
    #: A heredoc is `<<`, with its body as the target.
    operator: str
    descriptor: str
    target: Word
    #: Where a heredoc's body starts in a file.
    origin: Origin | None = None


@dataclass(slots=True)
class Assignment:
    name: str
    values: list[Word]
    array: bool = False
    append: bool = False


@dataclass(slots=True)
class Simple:
    words: list[Word] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    origin: Origin | None = None


@dataclass(slots=True)
class Literals:
    """Pipelines of commands whose words need no expansion."""

    pipelines: list[list[list[str]]]


@dataclass(slots=True)
class Series:
    items: list["Node"]


@dataclass(slots=True)
class Pipeline:
    stages: list["Node"]


@dataclass(slots=True)
class Background:
    body: "Node"


@dataclass(slots=True)
class Compound:
    """Any bracketed construct, with the redirections written after it."""

    body: "Node"
    redirects: list[Redirect]
    subshell: bool = False


@dataclass(slots=True)
class Chain:
    """Pipelines, each after the `&&` or `||` that joins it to the one before."""

    links: list[tuple[str, "Node"]]
    in_file: bool


@dataclass(slots=True)
class Unnested:
    """The commands of a statement in a file whose nesting makes no sense."""

    items: list["Node"]


@dataclass(slots=True)
class Not:
    body: "Node"


@dataclass(slots=True)
class If:
    #: Each condition with its body. `else` has no condition.
    clauses: list[tuple[Series | None, "Node"]]


@dataclass(slots=True)
class Case:
    subject: Word
    arms: list[tuple[list[Word], "Node"]]
    #: It is in a file, and no arm falls through to the next.
    decidable: bool


@dataclass(slots=True)
class For:
    name: str
    words: list[Word]
    body: "Node"
    in_file: bool = False


@dataclass(slots=True)
class While:
    condition: Series
    body: "Node"
    until: bool
    in_file: bool


@dataclass(slots=True, eq=False)
class Function:
    name: str
    body: "Node"


Node = (
    Simple
    | Literals
    | Series
    | Pipeline
    | Background
    | Compound
    | Chain
    | Unnested
    | Not
    | If
    | Case
    | For
    | While
    | Function
)
