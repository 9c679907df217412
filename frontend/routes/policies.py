from django.urls import path

from frontend.api import new_rules as new_rules_api
from frontend.api import playground as playground_api
from frontend.api import policy_files as files_api
from frontend.api import policy_sets as sets_api
from frontend.api import replays as replays_api
from frontend.api import tools as tools_api
from frontend.api import versions as versions_api
from frontend.pages import (
    editor,
    new_rules,
    playground,
    policies,
    replays,
    suggestions,
    tools,
    versions,
)

pages = [
    path("policies", policies.listing, name="policies"),
    path("policies/<uuid:id>", editor.edit, name="policy"),
    path("policies/<uuid:id>/try", playground.of_draft, name="policy-try"),
    path("policies/<uuid:id>/replays", replays.listing, name="policy-replays"),
    path("policies/<uuid:id>/publish", versions.publish, name="policy-publish"),
    path("policies/<uuid:id>/discard", versions.discard, name="discard-draft"),
    path("policies/<uuid:id>/versions", versions.listing, name="policy-versions"),
    path("policies/<uuid:id>/versions/<int:number>", versions.detail, name="policy-version"),
    path("policies/<uuid:id>/teams", policies.teams, name="policy-teams"),
    path("policies/<uuid:id>/teams/<slug:team>/remove", policies.unassign, name="unassign-policy"),
    path("policies/<uuid:id>/baseline", policies.baseline, name="policy-baseline"),
    path("replays/<uuid:id>", replays.detail, name="replay"),
    path("replays/<uuid:id>/cancel", replays.cancel, name="cancel-replay"),
    path("playground", playground.page, name="playground"),
    path("decisions/<uuid:id>/rule", suggestions.make_rule, name="make-rule"),
    path("new-rules", new_rules.page, name="new-rules"),
    path("tools", tools.listing, name="tools"),
    path("tools/classify", tools.classify, name="classify-tool"),
]
api = [
    path("policy-sets", sets_api.SetList.as_view()),
    path("policy-sets/check", sets_api.Check.as_view()),
    path("policy-sets/apply", files_api.Apply.as_view()),
    path("policy-sets/plan", files_api.NewPlan.as_view()),
    path("plan-replays/<uuid:id>", files_api.PlanReplay.as_view()),
    path("policy-sets/<uuid:id>", sets_api.SetDetail.as_view()),
    path("policy-sets/<uuid:id>/draft", sets_api.Draft.as_view()),
    path("policy-sets/<uuid:id>/draft/rules/<str:rule>", sets_api.DraftRule.as_view()),
    path("policy-sets/<uuid:id>/draft/discard", sets_api.Discard.as_view()),
    path("policy-sets/<uuid:id>/diff", versions_api.Diff.as_view()),
    path("policy-sets/<uuid:id>/versions", versions_api.VersionList.as_view()),
    path("policy-sets/<uuid:id>/versions/<int:number>", versions_api.VersionDetail.as_view()),
    path("policy-sets/<uuid:id>/versions/<int:number>/roll-back", versions_api.Rollback.as_view()),
    path("policy-sets/<uuid:id>/teams/<slug:team>", sets_api.SetTeam.as_view()),
    path("policy-sets/<uuid:id>/baseline", sets_api.Baseline.as_view()),
    path("policy-sets/<uuid:id>/replays", replays_api.ReplayList.as_view()),
    path("replays/<uuid:id>", replays_api.ReplayDetail.as_view()),
    path("replays/<uuid:id>/report", replays_api.Report.as_view()),
    path("replays/<uuid:id>/results", replays_api.ResultList.as_view()),
    path("replays/<uuid:id>/cancel", replays_api.Cancel.as_view()),
    path("playground", playground_api.Playground.as_view()),
    path("decisions/<uuid:id>/rule", sets_api.RuleFromDecision.as_view()),
    path("new-rules", new_rules_api.NewRules.as_view()),
    path("tools/unlisted", tools_api.UnlistedTools.as_view()),
    path("tools/classify", tools_api.Classify.as_view()),
]
