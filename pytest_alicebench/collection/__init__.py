"""From `bench` markers to pytest's items."""
