"""The service: listener, store, workers, delivery, web and the command line."""
