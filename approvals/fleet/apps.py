from django.apps import AppConfig


class FleetConfig(AppConfig):
    name = "approvals.fleet"

    def ready(self) -> None:
        from approvals.analysis.pipeline import analyzed
        from approvals.fleet.denials import track_denials

        analyzed.connect(track_denials)
