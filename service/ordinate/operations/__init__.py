"""The use cases that routes and pages call. Each checks that its caller may do it."""
