from django.urls import path

from frontend.api import approvals as approvals_api
from frontend.api import channels as channels_api
from frontend.api import exceptions as exceptions_api
from frontend.api import freezes as freezes_api
from frontend.api import reports as reports_api
from frontend.api import tables
from frontend.pages import approvals, channels, exceptions, freezes, reports, slack

pages = [
    path("approvals", approvals.inbox, name="approvals"),
    path("approvals/export.csv", approvals.export, name="export-approvals"),
    path("approvals/rules", approvals.figures, name="approval-figures"),
    path("approvals/<uuid:id>", approvals.detail, name="approval"),
    path("exceptions", exceptions.listing, name="exceptions"),
    path("exceptions/<uuid:id>", exceptions.detail, name="exception"),
    path("decisions/<uuid:id>/exception", exceptions.ask, name="ask-exception"),
    path("reports", reports.listing, name="reports"),
    path("reports/<uuid:id>", reports.detail, name="report"),
    path("decisions/<uuid:id>/report", reports.file, name="file-report"),
    path("freezes", freezes.listing, name="freezes"),
    path("freezes/automatic", freezes.automatic, name="automatic-freezes"),
    path("freezes/<uuid:id>/lift", freezes.lift, name="lift-freeze"),
    path("channels", channels.listing, name="channels"),
    path("channels/<uuid:id>", channels.act, name="channel"),
    path("channels/<uuid:id>/topics", channels.topics, name="channel-topics"),
    path("slack", slack.setup, name="slack"),
    path("slack/disconnect", slack.disconnect, name="disconnect-slack"),
    path("slack/link", slack.link, name="slack-link"),
    path("slack/requests", slack.from_slack),
]
api = [
    path("approvals", approvals_api.ApprovalList.as_view()),
    path("approvals/export.csv", tables.ApprovalTable.as_view()),
    path("approvals/<uuid:id>", approvals_api.ApprovalDetail.as_view()),
    path("approvals/<uuid:id>/approve", approvals_api.Approve.as_view()),
    path("approvals/<uuid:id>/allow-session", approvals_api.AllowSession.as_view()),
    path("approvals/<uuid:id>/reject", approvals_api.Reject.as_view()),
    path("approvals/<uuid:id>/withdraw", approvals_api.Withdraw.as_view()),
    path("approval-figures", approvals_api.Figures.as_view()),
    path("exceptions", exceptions_api.ExceptionList.as_view()),
    path("exceptions/<uuid:id>", exceptions_api.ExceptionDetail.as_view()),
    path("exceptions/<uuid:id>/approve", exceptions_api.Grant.as_view()),
    path("exceptions/<uuid:id>/reject", exceptions_api.Refuse.as_view()),
    path("exceptions/<uuid:id>/revoke", exceptions_api.Revoke.as_view()),
    path("reports", reports_api.ReportList.as_view()),
    path("reports/<uuid:id>", reports_api.ReportDetail.as_view()),
    path("reports/<uuid:id>/confirm", reports_api.Confirm.as_view()),
    path("reports/<uuid:id>/dismiss", reports_api.Dismiss.as_view()),
    path("reports/<uuid:id>/save-as-test", reports_api.SaveAsTest.as_view()),
    path("freezes", freezes_api.FreezeList.as_view()),
    path("freezes/<uuid:id>", freezes_api.FreezeDetail.as_view()),
    path("channels", channels_api.ChannelList.as_view()),
    path("channels/<uuid:id>", channels_api.ChannelDetail.as_view()),
    path("channels/<uuid:id>/test", channels_api.TryChannel.as_view()),
]
