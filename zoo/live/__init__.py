"""The live loop: a server, its page and client, and the controller that steers a drone."""
