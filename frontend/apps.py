from django.apps import AppConfig


class FrontendConfig(AppConfig):
    name = "frontend"

    def ready(self) -> None:
        from allauth.account import signals as account
        from allauth.mfa import signals as mfa
        from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed

        from frontend.auth import sign_ins

        user_logged_in.connect(sign_ins.signed_in)
        user_logged_out.connect(sign_ins.signed_out)
        user_login_failed.connect(sign_ins.failed)
        account.password_set.connect(sign_ins.password_changed)
        account.password_changed.connect(sign_ins.password_changed)
        account.password_reset.connect(sign_ins.password_reset)
        mfa.authenticator_added.connect(sign_ins.second_step_on)
        mfa.authenticator_removed.connect(sign_ins.second_step_off)
        mfa.authenticator_reset.connect(sign_ins.codes_replaced)
        mfa.authentication_failed.connect(sign_ins.refused)
