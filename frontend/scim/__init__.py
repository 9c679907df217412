"""SCIM 2.0: scim2-server speaks the protocol, over the organization's directory."""
