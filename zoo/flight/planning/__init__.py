"""Visibility-aware trajectory planning: viewpoints, path costs, optimisers and the safety check."""
