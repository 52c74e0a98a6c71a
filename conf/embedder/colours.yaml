# Colours alone: no network, and no download.
_target_: zoo.tracking.loop.embedding.ColourEmbedder
