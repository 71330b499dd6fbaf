"""Single measurements. Each runs in a new process, and imports only the library that it measures."""
