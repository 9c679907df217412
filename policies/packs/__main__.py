"""`python -m policies.packs > docs/rules.md`"""

from policies.packs import builtin_sets
from policies.packs.reference import render_reference

print(render_reference(builtin_sets()), end="")
