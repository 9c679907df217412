from allauth.account import views as allauth
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from django.urls import path, re_path
from django.views.generic import RedirectView

from frontend.api import directory as directory_api
from frontend.api import people as people_api
from frontend.api import sign_in_settings as settings_api
from frontend.api import tables
from frontend.auth import accounts
from frontend.auth.scope import checks_scope
from frontend.pages import (
    account,
    directory,
    invitations,
    people,
    provider_sign_in,
    sign_in_settings,
)

pages = [
    path("people", people.listing, name="people"),
    path("people/export.csv", people.export, name="export-people"),
    path("people/<uuid:id>", people.detail, name="person"),
    path("people/<uuid:id>/remove", people.remove, name="remove-person"),
    path("people/invitations", people.invite, name="invitations"),
    path("people/invitations/<uuid:id>/withdraw", people.withdraw, name="withdraw-invitation"),
    path("people/directory", directory.edit, name="directory"),
    path("sign-in-settings", sign_in_settings.edit, name="sign-in-settings"),
    path("sign-in-settings/remove", sign_in_settings.remove, name="remove-provider"),
    path("sign-in/callback", provider_sign_in.callback, name="provider-callback"),
]
#: These routes lie outside any organization. Names with underscores are allauth's.
site = [
    path("sign-in", checks_scope(account.SignIn.as_view()), name="account_login"),
    path("sign-in/provider", provider_sign_in.begin, name="provider-sign-in"),
    path("sign-in/code", account.second_step, name="mfa_authenticate"),
    path("sign-in/<str:secret>", accounts.follow_link, name="sign-in-link"),
    path("sign-out", checks_scope(allauth.LogoutView.as_view()), name="account_logout"),
    path("invitations/<str:secret>", invitations.join, name="join"),
    path("account", account.account, name="account"),
    path("account/zone", account.set_zone, name="account-zone"),
    path("account/inactive", allauth.account_inactive, name="account_inactive"),
    path("account/confirm", allauth.reauthenticate, name="account_reauthenticate"),
    path("account/confirm/code", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("account/password", allauth.password_change, name="account_change_password"),
    path("account/password/new", allauth.password_set, name="account_set_password"),
    path("account/reset", account.reset_password, name="account_reset_password"),
    path("account/reset/sent", allauth.password_reset_done, name="account_reset_password_done"),
    path(
        "account/reset/done",
        allauth.password_reset_from_key_done,
        name="account_reset_password_from_key_done",
    ),
    re_path(
        r"^account/reset/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)$",
        allauth.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
    path("account/two-step", RedirectView.as_view(pattern_name="account"), name="mfa_index"),
    path("account/two-step/on", totp.activate_totp, name="mfa_activate_totp"),
    path("account/two-step/off", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("account/codes", codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("account/codes/new", codes.generate_recovery_codes, name="mfa_generate_recovery_codes"),
]
api = [
    path("me", people_api.Me.as_view()),
    path("people", people_api.PersonList.as_view()),
    path("people/export.csv", tables.PeopleTable.as_view()),
    path("people/<uuid:id>", people_api.PersonDetail.as_view()),
    path("invitations", people_api.InvitationList.as_view()),
    path("invitations/<uuid:id>", people_api.InvitationDetail.as_view()),
    path("directory", directory_api.Directory.as_view()),
    path("sign-in-settings", settings_api.SignInSettings.as_view()),
]
