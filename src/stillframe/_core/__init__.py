"""What every operation stands on: the context, REFs, roles, the audit log and the one commit."""
