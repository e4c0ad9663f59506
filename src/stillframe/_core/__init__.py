"""What every operation needs: its context, REFs, roles, the audit log and transactions."""
