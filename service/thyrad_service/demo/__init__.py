"""Phantom studies, and a service to send them to."""
