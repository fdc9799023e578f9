"""WebSocket, with websocket-client for the frames."""
