"""From the socket to a route: connections, access, bodies and the gateway."""
