"""Live following: the WebSocket server, its page and client, and the controller that steers a drone."""
