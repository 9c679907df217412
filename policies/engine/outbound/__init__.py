"""What a call or a prompt sends, and the secrets and personal data in it."""

from policies.engine.outbound.disclosures import IN_FILES, Detector, disclosures_of, stand_in

__all__ = ["IN_FILES", "Detector", "disclosures_of", "stand_in"]
