"""What happened: redaction, the journal, the shipper, the chain, findings and exports."""
