"""The task registry, and the planning, status, claims and syncing of a campaign."""
