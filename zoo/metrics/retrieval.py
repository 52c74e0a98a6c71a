"""Re-identification scores: how well a query's own identity ranks among a gallery."""

import numpy as np


def retrieval_scores(similarity: np.ndarray, same: np.ndarray) -> dict[str, float]:
    """Rank-1 and mAP from `(queries, gallery)` similarities and flags. Each query has a match.

    Among equal similarities the non-matches rank first, so that a collapsed embedder gets no credit.
    """
    hits = np.take_along_axis(same, np.lexsort((same, -similarity), axis=1), axis=1)
    precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    average = (precision * hits).sum(axis=1) / hits.sum(axis=1)
    return {"rank1": float(hits[:, 0].mean()), "map": float(average.mean())}
