"""Events and positions for other services: webhooks, Apprise and Traccar."""
