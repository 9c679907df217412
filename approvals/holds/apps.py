from django.apps import AppConfig


class HoldsConfig(AppConfig):
    name = "approvals.holds"

    def ready(self) -> None:
        from approvals.holds.leavers import close_requests
        from policies.tenants.membership import leaving

        leaving.connect(close_requests)
