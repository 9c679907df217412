import pytest

from policies.engine.rules import PolicyError
from policies.sets import drafts, publishing

SOURCE = """
name: search
tests:
  - {shell: algolia indices clear prod_products, expect: pass}
"""


def test_a_sets_tests_keep_their_results_until_the_new_rules_are_accepted(owner):
    stored = publishing.save_draft(owner.organization, SOURCE, actor=owner)
    with pytest.raises(PolicyError, match="expected pass"):
        publishing.publish(stored, actor=owner)
    owner.organization.accepted_rules = 1
    owner.organization.save()
    assert not drafts.check(SOURCE, actor=owner).problems
    assert publishing.publish(owner.organization.policy_sets.get(), actor=owner)
