"""What the pages of `serve` and `review` share: the server, its access rules, and page parts."""
