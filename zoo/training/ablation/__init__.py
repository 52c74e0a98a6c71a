"""The sweep of `aerozoo ablate`."""
