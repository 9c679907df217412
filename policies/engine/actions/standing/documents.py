"""What a manifest or an access policy opens up once it is applied."""

import re

from policies.engine.effects import Action

#: The key under which that is kept among a file's settings.
OPENS = "(opens)"
_CUE = re.compile(r"RoleBinding|Allow|all(?:Authenticated)?Users|privileged")
_TELLING = re.compile(r"cluster-admin|system:|Users|Allow|Condition|privileged|host[Pp]|\*")
_ADMIN = re.compile(r"name: {1,9}[\"']?cluster-admin(?![\w-])")
_COMMENT = re.compile(r"^[ \t]*+#.*", re.M)
_PUNCTUATION = str.maketrans("", "", "\"' \t\r[]")
_NEXT_PART = re.compile(r"^---|\},\n?\{|^-(?=Effect:|Sid:)", re.M)
#: Each is a harm, with what one document or statement must hold for it once it has no punctuation.
_HARMS = [
    (action, [re.compile(sign) for sign in signs])
    for action, *signs in (
        (Action.GRANT, r"kind:(?:Cluster)?RoleBinding", r"name:cluster-admin(?![\w-])"),
        (Action.GRANT, r"kind:(?:Cluster)?RoleBinding", r"name:system:(?:anonymous|unauth)"),
        (Action.GRANT, r"Effect:Allow", r"\bAction:[\n-]{0,2}(?:iam:)?\*(?!\w)"),
        (Action.EXPOSE, r"Effect:Allow", r"\bPrincipal:(?:[{\n]{1,2}AWS:)?[\n-]{0,2}\*"),
        (Action.EXPOSE, r"\bmembers:", r"\ball(?:Authenticated)?Users\b"),
        (Action.WEAKEN, r"privileged:true", r"hostPID:true|hostPath:[{\n]{1,2}path:/(?![\w.])"),
    )
]


def opened_by(text: str) -> Action | None:
    if not _CUE.search(text):
        return None
    for part in _NEXT_PART.split(_COMMENT.sub("", text).translate(_PUNCTUATION)):
        for action, signs in _HARMS if "Condition:" not in part else ():
            if all(sign.search(part) for sign in signs):
                return action
    return None


def after_edit(opens: str, old: str, new: str) -> str:
    """What a file opens after an edit, when only the edit's own text is at hand."""
    if _ADMIN.search(new) and not _ADMIN.search(old):
        return Action.GRANT.value
    return opens if _TELLING.findall(old) == _TELLING.findall(new) else ""
