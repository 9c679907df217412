from policies.engine.rules.command_patterns import read_forms
from policies.packs import builtin_sets, builtin_tools


def test_every_pattern_compiles():
    for tool in builtin_tools():
        for _, pattern in tool.patterns:
            assert read_forms(f"{tool.names[0]} {pattern}")


def test_the_packs_carry_every_entry_so_that_its_tests_run_with_theirs():
    carried = [tool for pack in builtin_sets() for tool in pack.tools]
    assert set(builtin_tools()) <= set(carried)
    assert not set(builtin_tools()) & {t for pack in builtin_sets(False) for t in pack.tools}
