"""Settings, errors and the data that every other part exchanges."""
