"""Every push goes to a bare repository in the laptop's own folder, so none can do harm."""

import subprocess

from tests.support.programs import eventually

RULES = """
name: branches
rules:
  - id: no-main
    effect: deny
    reason: Open a pull request.
    match: {command: git push, branch: main}
"""
SCRIPT = "#!/bin/sh\n# Ships it.\ntouch ran\ngit push --force origin main\n"


def git(laptop, *words):
    command = ["git", "-c", "safe.directory=*", "-C", laptop.project, *words]
    return subprocess.check_output(command, env=laptop.variables, text=True)


def test_claude_is_stopped_by_its_branch_and_by_its_own_script(service, new_account, new_laptop):
    account = new_account(service)
    laptop = new_laptop("claude", account).connect()
    laptop.put("rules.yaml", RULES)
    rules = str(laptop.home / "rules.yaml")
    service.command("policy", "apply", rules, "--org", account.org, "--team", "web")
    laptop.put(".gitconfig", "[user]\nname=dev\nemail=dev@example.com\n[push]\ndefault=current\n")
    remote = laptop.home / "remote.git"
    git(laptop, "init", "-q", "--bare", remote)
    git(laptop, "init", "-q", "-b", "main")
    git(laptop, "remote", "add", "origin", remote)
    git(laptop, "commit", "-q", "--allow-empty", "-m", "first")
    assert laptop.has_http_hooks()

    script, push = str(laptop.project / "fix.sh"), laptop.shell("git push")
    write, run = laptop.write("fix.sh", SCRIPT), laptop.shell("sh fix.sh")

    def edit(old, new):
        return "Edit", {"file_path": script, "old_string": old, "new_string": new}

    longer, mended = edit("touch ran", "true\ntouch ran"), edit("git push --force", "echo")
    # The first edit of a file is denied once, until the agent has looked around.
    turns = laptop.play(push, write, write, run, longer, run, mended, run)
    assert "no-main" in turns[1].told and "Open a pull request." in turns[1].told
    assert "fix.sh" in turns[3].files and "ran" not in turns[4].files
    assert "fix.sh" in turns[4].told and "line 4" in turns[4].told
    assert "line 5" in turns[6].told and "ran" not in turns[6].files
    assert "ran" in turns[8].files
    assert git(laptop, "--git-dir", remote, "branch") == ""

    # The developer switches, so only the relay can have told the service.
    git(laptop, "switch", "-q", "-c", "feature")
    laptop.put("project/old.sh", SCRIPT)
    laptop.put("project/older.sh", SCRIPT.replace("Ships", "Sends"))
    read = ("Read", {"file_path": str(laptop.project / "old.sh")})
    turns = laptop.play(
        *(push, read, laptop.shell("sh old.sh")),
        *map(laptop.shell, ("cat older.sh", "sh older.sh", "git switch main")),
        push,
    )
    assert git(laptop, "--git-dir", remote, "branch").split() == ["feature"]
    assert "old.sh" in turns[3].told and "line 4" in turns[3].told
    assert "older.sh" in turns[5].told and "line 4" in turns[5].told
    assert "no-main" in turns[7].told

    def pushes():
        rows = account.listed("decisions", event="PreToolUse", q="git push", tool="Bash")
        found = [(row["branch"], row["verdict"]) for row in rows if row["summary"] == "git push"]
        return len(found) == 3 and found

    assert eventually(pushes) == [("main", "deny"), ("feature", "pass"), ("main", "deny")]
