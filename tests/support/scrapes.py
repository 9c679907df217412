"""Reads `/metrics` as Prometheus does."""

from prometheus_client.parser import text_string_to_metric_families

METRICS_TOKEN = "a-token-for-the-metrics-of-a-test"
SCRAPER = {"Authorization": f"Bearer {METRICS_TOKEN}"}


class Scrape:
    def __init__(self, response):
        assert response.status_code == 200, response.text
        families = text_string_to_metric_families(response.text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels. There must be one."""
        values = [
            sample.value
            for sample in self.samples
            if sample.name == f"hookgate_{name}" and labels.items() <= sample.labels.items()
        ]
        assert values, f"no {name} with {labels}"
        return sum(values)
