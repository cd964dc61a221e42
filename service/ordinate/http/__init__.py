"""What routes and pages share: the gateway, access, reading a request, errors and OpenAPI."""
