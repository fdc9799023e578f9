"""From an origin to a connected socket: routes, proxies and TLS."""
