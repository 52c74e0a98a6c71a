"""Several cameras around one subject: where it is, and where to fly to keep seeing it. No torch here."""
