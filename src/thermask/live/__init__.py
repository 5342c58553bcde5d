"""Unattended cameras: event store, alarms and the review page."""
