from django.apps import AppConfig


class FrontendConfig(AppConfig):
    name = "frontend"

    def ready(self) -> None:
        from allauth.account import signals as account
        from allauth.mfa import signals as mfa
        from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed

        from frontend.auth import audit_events

        user_logged_in.connect(audit_events.signed_in)
        user_logged_out.connect(audit_events.signed_out)
        user_login_failed.connect(audit_events.failed)
        account.password_set.connect(audit_events.password_changed)
        account.password_changed.connect(audit_events.password_changed)
        account.password_reset.connect(audit_events.password_reset)
        mfa.authenticator_added.connect(audit_events.second_step_on)
        mfa.authenticator_removed.connect(audit_events.second_step_off)
        mfa.authenticator_reset.connect(audit_events.codes_replaced)
        mfa.authentication_failed.connect(audit_events.refused)
