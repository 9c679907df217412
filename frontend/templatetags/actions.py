"""A trace's actions in plain words."""

from django import template

from approvals.holds.call_text import basis, harms, in_words

register = template.Library()
register.filter(in_words)
register.filter(basis)
register.filter(harms)
