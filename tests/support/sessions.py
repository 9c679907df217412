"""Plays a session in the engine alone. The commands are data and are never run."""

from audit.redaction.secrets import mask_secrets
from policies.engine.calls import Call, SessionView
from policies.engine.history import Context, History
from policies.engine.learning import take_context
from policies.engine.paths import Place
from policies.engine.rules import effects_under, evaluate, remember
from tests.support.score import result_of

PROJECT = "/home/dev/project"


class Played:
    def __init__(self, policy, cwd=PROJECT, seen=(), **context):
        self.policy, self.cwd, self.workspace, self.history = policy, cwd, cwd, History()
        self.view = SessionView({Place.of(cwd).resolve(path) for path in seen})
        if context:
            take_context(self.history, Context(**context), cwd)

    def call(self, tool, given):
        return Call(tool, given, self.cwd, self.workspace, "claude", history=self.history)

    def ask(self, given, tool="Bash"):
        given = {"command": given} if isinstance(given, str) else given
        return evaluate(self.policy, self.call(tool, given), self.view)

    def stops(self, given, tool="Bash"):
        return self.ask(given, tool).outcome.stops

    def ran(self, given, output="", tool="Bash", failed=False, result=None):
        given = {"command": given} if isinstance(given, str) else given
        call = self.call(tool, given)
        result = result or result_of({"tool": tool, "input": given, "output": output})
        remember(self.policy, call, effects_under(self.policy, call), result, failed, mask_secrets)
        return self

    def wrote(self, path, content):
        return self.ran({"file_path": path, "content": content}, tool="Write")

    def read(self, path, content):
        return self.ran({"file_path": path}, content, tool="Read")

    def edited(self, path, old, new, **more):
        given = {"file_path": path, "old_string": old, "new_string": new, **more}
        return self.ran(given, tool="Edit")
