from django.urls import path

from frontend.api import service_accounts as accounts_api
from frontend.api import tokens as tokens_api
from frontend.pages import service_accounts as accounts
from frontend.pages import tokens

pages = [
    path("tokens", tokens.listing, name="tokens"),
    path("tokens/<uuid:id>/revoke", tokens.revoke, name="revoke-token"),
    path("tokens/<uuid:id>/rotate", tokens.rotate, name="rotate-token"),
    path("tokens/<uuid:id>/convert", accounts.convert, name="convert-token"),
    path("service-accounts", accounts.listing, name="service-accounts"),
    path("service-accounts/<uuid:id>/rotate", accounts.rotate, name="rotate-account"),
    path("service-accounts/<uuid:id>/remove", accounts.remove, name="remove-account"),
]
api = [
    path("tokens", tokens_api.TokenList.as_view()),
    path("tokens/<uuid:id>", tokens_api.TokenDetail.as_view()),
    path("tokens/<uuid:id>/rotate", tokens_api.Rotate.as_view()),
    path("tokens/<uuid:id>/convert", accounts_api.Convert.as_view()),
    path("service-accounts", accounts_api.AccountList.as_view()),
    path("service-accounts/<uuid:id>", accounts_api.AccountDetail.as_view()),
    path("service-accounts/<uuid:id>/rotate", accounts_api.Rotate.as_view()),
]
