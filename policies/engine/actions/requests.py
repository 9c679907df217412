"""HTTP and GraphQL requests, whichever program or tool sends them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote_plus

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase, flatten
from policies.engine.actions.targets import MOST_NAMES
from policies.engine.effects import Command

_METHODS = frozenset(("get", "head", "options", "post", "put", "patch", "delete"))
_METHOD_FLAGS = ("--request", "--method", "-method", "-custommethod")
_BEFORE_METHOD = (*_METHOD_FLAGS, "-X", "api", "request", "rest")
_BODY_FLAGS = (
    *("--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "--form", "--raw"),
    *("--post-data", "--body-data", "--field", "--raw-field", "-body"),
)
_ADDRESS_KEYS = ("url", "uri", "path", "endpoint", "route")
_LONGEST_BODY = 1 << 15
_MUTATION = re.compile(r"\s*mutation\b[^{]{0,500}\{")
_FIELD = re.compile(r"[{}()]|\b\w{1,100}\b(?!\s{0,9}:)")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"?')
_PAIR = re.compile(r"""(?<![\w.-])([\w.-]{1,60})["']?\s*:?[:=]\s*["']?([^\s"',;&})]{1,200})""")
_ITEM = re.compile(r"[\w.\[\]-]{1,100}(?::=|=(?!=))")
#: A GET of these lists what has happened, so its parameters are filters.
_LISTINGS = frozenset(("audit", "events", "logs", "log", "search", "history", "activity", "tasks"))


def of_command(command: Command, stdin: str) -> Phrase | None:
    """The request that the command sends; None if it is no HTTP client."""
    args, flags = list(command.args[:MOST_NAMES]), command.flags
    if command.program in ("gh", "glab") and args[:1] == ["api"]:
        del args[0]
    elif command.program not in words.HTTP_CLIENTS:
        return None
    bodies = [value for flag in _BODY_FLAGS for value in flags.get(flag, ())]
    method = next((flags[flag][-1].lower() for flag in _METHOD_FLAGS if flags.get(flag)), "")
    if args and args[0].lower() in _METHODS:
        method = args.pop(0).lower()
    bodies += [arg for arg in args[1:] if _ITEM.match(arg)]
    bodies += [stdin] if stdin else []
    addresses = [*flags.get("--url", ()), *flags.get("-uri", ()), *args, ""]
    address = next((each for each in addresses if "://" in each), addresses[0])
    uploads = [*flags.get("--upload-file", ()), *flags.get("-infile", ())]
    posts = (bodies or uploads) and "--get" not in flags
    phrase = of_request(method or ("post" if posts else "get"), address, bodies)
    phrase.options += [(["file"], path) for path in uploads]
    phrase.options += [([flag[1:]], "") for flag in ("-whatif", "--help") if flag in flags]
    return phrase


def of_arguments(arguments: Mapping[str, object]) -> Phrase | None:
    """The request of an MCP tool that takes a method and an address."""
    pairs = flatten(arguments)
    given = {"".join(words.split(key)).removeprefix("http"): value for key, value in pairs[::-1]}
    method = given.get("method", "").lower()
    address = next((given[key] for key in _ADDRESS_KEYS if key in given), None)
    if method not in _METHODS or address is None:
        return None
    phrase = of_request(method, address, [value for key, value in pairs if key in ("body", "data")])
    for key, value in pairs:
        if value != address and value.lower() != method:
            phrase.add_option(key, value)
    read_mutations(phrase)
    return phrase


def within(phrase: Phrase) -> Phrase:
    """The request that any other program is told to send, or else the phrase as it is."""
    given = list(phrase.given)
    for key, value in phrase.options:
        if key == ["stdin"] and value.partition(" ")[0].lower() in _METHODS:
            given += value.replace("\\n", "\n").split(maxsplit=2)
    for at, word in enumerate(given):
        flag, _, method = word.rpartition("=")
        # In lower case it is as likely a subcommand, and what follows it a file.
        marked = method.isupper() or (flag or "".join(given[at - 1 : at])) in _BEFORE_METHOD
        if marked and method.lower() in _METHODS:
            urls = [each for each in given if each.startswith(("http://", "https://"))]
            paths = [each for each in given[at + 1 : at + 2] if "/" in each]
            for address in (*paths, *urls, *(each for each in given if each[:1] == "/")):
                bodies = [each for each in given if each[:1] == "{"]
                request = of_request(method.lower(), address, bodies)
                request.options += phrase.options
                return request
            break
    for text in (*phrase.operands, *(value for _, value in phrase.options)) if given else ():
        if _MUTATION.match(text):
            request = Phrase(phrase.tool, options=[(["query"], text)])
            read_mutations(request)
            return request
    return phrase


def of_request(method: str, address: str, bodies: Sequence[str]) -> Phrase:
    location, _, query = address[:2000].partition("?")
    host, _, path = location.rpartition("://")[2].partition("/")
    segments = (
        path.split("/")
        if "://" in location or "." in host or ":" in host
        else [host, *path.split("/")]
    )
    phrase = Phrase(host.rpartition("@")[2].lower(), operands=[location])
    path_words = [found for segment in segments[-8:] if (found := words.split(segment))]
    for pair in query.split("&")[:MOST_NAMES]:
        key, _, value = unquote_plus(pair).partition("=")
        if key and (method != "get" or not (path_words and _LISTINGS & set(path_words[-1]))):
            phrase.add_option(key, value)
    for body in bodies[:MOST_NAMES]:
        _add_body(phrase, body[:_LONGEST_BODY])
    operations, last = phrase.path, path_words[-1:]
    if method == "delete":
        # What goes is named at the end: `projects/7/labels/bug` is about a label.
        by_id = not segments[-1][:1].isalpha() and segments[-1]
        named = [name for name in path_words if name not in (["api"], ["v"])]
        phrase.path = [["delete"], *named[-1 if by_id else -2 :]]
    elif method in ("get", "head", "options"):
        acts = operations and operations[0][:1] and operations[0][0] in words.DESTROYS
        phrase.path = [*operations, *last] if acts else [["get"], *path_words]
    else:
        # The verb of a path is at its end, and the method stands in when there is none.
        verb = ["create" if method == "post" else "update"]
        phrase.path = [*operations, *last, *path_words[-3:-1][::-1], verb]
    read_mutations(phrase)
    return phrase


def _add_body(phrase: Phrase, body: str) -> None:
    if body.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            data = json.loads(body)
            phrase.add_arguments(data)
            if isinstance(data, dict):
                # A key can be the operation, as in `{"delete": {…}}` or `{"drop_all": true}`.
                names = (words.split(key) for key, value in data.items() if value)
                phrase.path += [name for name in names if name[:1] and name[0] in words.DESTROYS]
            return
    if item := _ITEM.match(body):
        for pair in [body] if " " in body else body.split("&")[:MOST_NAMES]:
            key, _, value = pair.partition("=")
            phrase.add_option(key, value)
    elif body.startswith("<delete>"):
        phrase.path.append(["delete"])
    if not item:
        phrase.options.append((["query"], body))
        _add_pairs(phrase, body if body.lstrip()[:1] in ("{", "[", "@") else "")


def _add_pairs(phrase: Phrase, text: str) -> None:
    for key, value in _PAIR.findall(text)[:MOST_NAMES]:
        phrase.add_option(key, value)


def read_mutations(phrase: Phrase) -> None:
    """Makes the fields of a GraphQL mutation the phrase's verb, and their arguments its options."""
    for key, value in phrase.options:
        if start := _MUTATION.match(value):
            text, braces, brackets, fields = value[start.end() : _LONGEST_BODY], 0, 0, []
            for token in _FIELD.finditer(_STRING.sub("", text)):
                braces += (token[0] == "{") - (token[0] == "}")
                brackets += (token[0] == "(") - (token[0] == ")")
                # A field with arguments one level down is a mutation inside a namespace.
                called = token.string.startswith("(", token.end())
                if not brackets and token[0] not in "{})" and braces <= called:
                    fields.append(words.split(token[0]))
            harmful = [field for field in fields if not words.DESTROYS.isdisjoint(field)]
            phrase.path = (harmful or fields)[:1]
            _add_pairs(phrase, text)
            return
        asks = key == ["query"] and value.lstrip().startswith(("{", "query ", "query{"))
        if asks and words.DESTROYS.isdisjoint(word for name in phrase.path for word in name):
            phrase.path = [["list"]]
