"""Writing a set's draft."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from frontend.editor.state import NEW_ID, EditorState
from frontend.pages.base import org_page
from frontend.pages.policies import show_set
from policies.engine.rules import PolicyError
from policies.models import StoredSet
from policies.sets import drafts
from policies.sets.merge import merged_drafts
from policies.sets.publishing import Stale, can_edit, require_editor, sets_for, text_diff
from policies.sets.yaml_edits import tidy
from policies.tenants.models import Member


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def edit(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    taken = drafts.ids_elsewhere(stored, NEW_ID)
    if request.method != "POST":
        if not can_edit(stored, member):
            return redirect("policy-versions", member.organization.slug, id)
        editor = EditorState(tidy(stored.draft), stored.revision, taken=taken)
        editor.open(request.GET.get("rule", ""))
        return _page(request, member, stored, editor, opened=editor.text)

    require_editor(stored, member)
    editor, opened = EditorState.posted(request.POST, taken), tidy(request.POST.get("opened", ""))
    action, _, target = request.POST.get("do", "").partition(":")
    if action not in ("save", "try", "replace") or editor.refusals:
        return _page(request, member, stored, editor, opened=opened)
    revision = int(target[:9]) if action == "replace" and target.isdecimal() else editor.revision
    try:
        drafts.edit_draft(stored, editor.text, revision=revision, actor=member)
    except Stale:
        return _conflict(request, member, stored, editor, opened)
    except (PolicyError, ValidationError) as error:
        why = error.messages if isinstance(error, ValidationError) else ["Fix the problems first."]
        return _page(request, member, stored, editor, 400, opened=opened, not_saved=why)
    messages.success(request, "Draft saved. Agents do not follow it until you publish it.")
    route = "policy-try" if action == "try" else "policy"
    query = urlencode({"rule": editor.rule_id})
    return redirect(f"{reverse(route, args=[member.organization.slug, id])}?{query}")


def _conflict(
    request: HttpRequest, member: Member, stored: StoredSet, editor: EditorState, opened: str
) -> HttpResponse:
    theirs = tidy(stored.draft)
    their_changes = text_diff(opened, theirs, "when you opened it", "now")
    both, renamed = merged_drafts(opened, theirs, editor.text)
    if both:
        rule_id = renamed.get(editor.rule_id, editor.rule_id)
        editor.text, editor.revision, opened = both, stored.revision, theirs
        editor.open(rule_id)
    conflict = {"merged": bool(both), "diff": their_changes, "renamed": renamed.items()}
    return _page(request, member, stored, editor, 409, opened=opened, conflict=conflict)


def _page(
    request: HttpRequest,
    member: Member,
    stored: StoredSet,
    editor: EditorState,
    status: int = 200,
    **context: Any,
) -> HttpResponse:
    live = "HX-Request" in request.headers
    if editor.new_form or not live:
        editor.draw()
    checked = drafts.check(editor.text, actor=member)
    rules = checked.policy_set.rules if checked.policy_set else ()
    return show_set(
        request,
        member,
        stored,
        "editor/_live_update.html" if live else "editor/edit.html",
        status=status,
        live=live,
        editor=editor,
        checked=checked,
        rule=next(iter(rules[editor.place :]), None),
        unsaved=editor.text != tidy(stored.draft),
        **context,
    )
