"""A large policy, and calls that are costly under it."""


def conditional_rules(count):
    rule = (
        "  - {id: r#, effect: deny, reason: Not that file., match: {command: git add},"
        " when: 'command.args.exists(a, a == \"secret#\")'}\n"
    )
    return "name: conditions\nrules:\n" + "".join(rule.replace("#", str(n)) for n in range(count))


def git_adds(count):
    return "; ".join(f"git add f{n}.py" for n in range(count))
