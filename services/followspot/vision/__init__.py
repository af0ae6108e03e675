"""The records and geometry that the services share. Nothing here does I/O."""
