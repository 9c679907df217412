from django.apps import AppConfig


class FleetConfig(AppConfig):
    name = "approvals.fleet"

    def ready(self) -> None:
        from approvals.fleet.denials import follow
        from policies.analysis.pipeline import analyzed

        analyzed.connect(follow)
