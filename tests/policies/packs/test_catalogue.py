from policies.engine.effects import Action, Basis
from policies.engine.reading import read_effects
from policies.engine.rules import Meter
from policies.engine.rules.catalogue import Catalogue
from policies.engine.rules.command_patterns import read_forms
from policies.packs import builtin_tools


def test_every_pattern_compiles():
    for tool in builtin_tools():
        for _, pattern in tool.patterns:
            assert read_forms(f"{tool.names[0]} {pattern}")


def test_every_harmful_example_is_listed_as_such():
    catalogue = Catalogue(builtin_tools(), Basis.CATALOGUE)
    wrong = []
    for test in (test for tool in builtin_tools() for test in tool.tests):
        effects = read_effects(test.call)
        if isinstance(test.expect, Action) and test.expect.harmful and not effects.mcp:
            listings = [catalogue.look_up(command, Meter()) for command in effects.commands]
            if test.expect not in [listing.action for listing in listings if listing]:
                wrong.append(test.call.input)
    assert wrong == []
